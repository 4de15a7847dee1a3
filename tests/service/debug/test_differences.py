from flowstudio.service.debug.differences import differences


def test_of_two_texts_of_several_lines_only_the_first_line_that_differs_is_told():
    assert differences({"code": "a\nb\nc"}, {"code": "a\nB\nc"}) == ['line 2 of code is "B", expected "b"']
    assert differences("a", "a\nb") == ['line 2 of it is "b", expected nothing']
