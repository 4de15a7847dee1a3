from tests.service.support import chain, effect
from tests.ui.driving import choose_file, press, press_in_toast, titles, toasts, trigger, words_in


def test_a_saved_run_passes_then_shows_how_an_edit_differs(author, effects):
    flow = author.open_unsaved(chain(effect("a", {"to": "Ada"}, label="Send")))
    author.start()
    panel = author.save_test("Greets Ada", "Save flow and test")
    assert panel.summary.text() == "1 passed"
    author.edit("a", value={"to": "Bo"})
    assert "edited since" in words_in(panel)
    author.run_tests()
    assert panel.summary.text() == "0 passed, 1 failed"
    assert 'value.to is "Bo", expected "Ada"' in author.until(lambda: words_in(panel.differences))
    press(panel, "Go to the node")
    assert (flow.document.selection, len(effects)) == ({"a"}, 1)


def test_a_name_that_is_taken_replaces_nothing_and_a_deletion_can_be_undone(author):
    author.open(chain(effect("a")))
    author.start()
    panel = author.save_test("Same")
    author.do("saveAsTest")
    author.asked("Name this test").focusWidget().setText("Same")
    author.answer("Name this test", "Save test")
    author.until(lambda: len(titles(panel.list)) == 2)
    trigger(panel, "deleteTest")
    author.until(lambda: len(titles(panel.list)) == 1 and "Undo" in author.window.toasts.shown[-1].buttons)
    press_in_toast(author.window, "Undo")
    author.until(lambda: len(titles(panel.list)) == 2)


def test_a_check_goes_ahead_when_tests_pass_and_otherwise_shows_what_broke(author):
    flow, went = author.open(chain(effect("a", 1))), []
    author.start()
    author.save_test("One")

    def check():
        author.debugger.check_tests(flow, flow.document.root, lambda: went.append(1), anyway="Go anyway")

    check()
    author.until(lambda: went)
    author.edit("a", value=2)
    check()
    assert "value is 2, expected 1" in words_in(author.asked("1 of 1 test failed"))
    assert went == [1]
    author.answer("test failed", "Go anyway")
    assert went == [1, 1]


def test_saving_and_exporting_a_pinned_run_both_say_that_the_pin_goes_along(author, tmp_path):
    author.open(chain(effect("a", label="Fetch"), effect("b")))
    author.debugger.bench.pins.put("a", "made up")
    author.start()
    panel = author.save_test("Pinned")
    assert "1 pinned output" in toasts(author.window)
    trigger(panel, "exportTests")
    author.answer("pinned on “Fetch”", "Export…")
    choose_file(author.window, tmp_path / "flow.tests.json")
    assert "made up" in (tmp_path / "flow.tests.json").read_text()
