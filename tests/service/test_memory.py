from tests.service.support import chain, graph, node


def digest(*after):
    return chain(node("new", "memory.only_new", items="input", output_key="new"), *after, output="steps.new")


async def result(service, flow, items=None, **options):
    return await service.start_run(flow, items, **{"name": "digest", **options}).get_result()


async def test_items_count_as_seen_only_once_a_live_run_completes(service):
    assert (await result(service, digest(node("f", "fail")), [1, 2])).status == "failed"
    waiting = service.start_run(digest(node("ask", "approval")), [1, 2], name="digest")
    assert (await waiting.get_result()).context["steps"]["new"] == [1, 2]
    assert (await result(service, digest(), [1, 2])).output == []  # held, or they would be handled twice
    assert await service.cancel(waiting.run_id)
    assert (await result(service, digest(), [1, 2], test=True)).output == [1, 2]
    assert (await result(service, digest(), [1, 2])).output == [1, 2]
    assert (await result(service, digest(), [3, 2, 1])).output == [3]
    assert (await result(service, digest(), [1], name="another flow")).output == [1]


async def test_an_item_is_new_only_once_within_a_run(service):
    pages = node("pages", "loop", items="input", collect="steps.new", output_key="all")
    new = node("new", "memory.only_new", items="loop.item", output_key="new")
    flow = graph([pages, new], "start pages", "pages body new", output="steps.all")
    assert (await result(service, flow, [["a", "b"], ["b", "c"]])).output == [["a", "b"], ["c"]]


async def test_a_test_run_reads_what_live_runs_remember_but_leaves_it_alone(service):
    counter = chain(
        node("get", "memory.get", name="n", default="0", output_key="n"),
        node("set", "memory.set", name="n", value="steps.n + 1"),
        node("again", "memory.get", name="n", output_key="n"),
        output="steps.n",
    )
    assert [(await result(service, counter, test=test)).output for test in (False, True, True, False)] == [
        1,
        2,
        2,
        2,
    ]
