import pytest

BOOM = {"step": "boom"}


def each(items, *body, alias=None, **more):
    return {"loop": {"forEach": items, **({"as": alias} if alias else {})}, "flow": list(body), **more}


def when(condition, *flow):
    return {"if": [{"when": condition, "flow": list(flow)}]}


def echo(expression):
    return {"step": "echo", "input": expression}


@pytest.mark.parametrize(("n", "said", "index"), [(9, "big", 0), (3, "some", 1), (0, "none", None)])
async def test_the_first_true_case_wins_and_the_event_reports_its_index(lab, n, said, index):
    arms = [{"when": "input > 5", "flow": [lab.say("big")]}, {"when": "input > 1", "flow": [lab.say("some")]}]
    await lab.run({"if": arms, "else": [lab.say("none")]}, given=n)
    assert lab.calls == [said]
    assert [event.index for event in lab.of_type("branch")] == [index]


async def test_a_predicate_sees_a_copy_of_the_context(lab):
    def is_ready(context):
        return context["steps"].pop("echo") == context["input"]

    runner = lab.runner(lambda b: b.register_condition("isReady", is_ready))
    await runner.run({"nodes": [lab.say("x"), when("$isReady", echo("steps.echo + '!'"))]}, "x").get_result()
    assert lab.calls == ["x", "x!"]


async def test_a_predicate_that_raises_fails_the_run(lab):
    runner = lab.runner(lambda b: b.register_condition("broken", lambda context: 1 / 0))
    error = (await runner.run({"nodes": [when("$broken")]}).get_result()).error
    assert (error.kind, type(error.cause)) == ("expression", ZeroDivisionError)


async def test_each_loop_mode_exposes_its_own_fields(lab):
    count_up = {"assign": {"n": "vars.n + 1"}}
    await lab.run(
        {"loop": {"times": 1}, "flow": [echo("loop")]},
        {"loop": {"while": "vars.n < 1", "max": 1}, "flow": [count_up, echo("loop")]},
        each("['a']", echo("loop"), alias="letter"),
        vars={"n": 0},
    )
    assert lab.calls == [
        {"index": 0, "count": 1},
        {"index": 0},
        {"index": 0, "count": 1, "item": "a", "letter": "a"},
    ]


async def test_two_by_two_gives_four_calls_with_four_keys_and_outer_aliases_stay_visible(lab):
    inner = each("['x', 'y']", echo("loop.outer + loop.item + loop.index"))
    await lab.run(each("['a', 'b']", inner, alias="outer"))
    assert lab.calls == ["ax0", "ay1", "bx0", "by1"]
    assert len(set(lab.keys)) == 4


async def test_the_inner_alias_wins_a_clash_and_the_outer_one_returns(lab):
    await lab.run(each("['out']", each("['in']", echo("loop.x"), alias="x"), echo("loop.x"), alias="x"))
    assert lab.calls == ["in", "out"]


async def test_a_while_loop_past_its_max_fails(lab):
    result = await lab.run({"loop": {"while": "true", "max": 3}, "flow": [lab.say("x")]})
    assert (result.error.kind, len(lab.calls)) == ("loop", 3)


async def test_for_each_takes_nothing_as_empty_and_refuses_other_non_lists(lab):
    assert (await lab.run(each("input.missing", BOOM))).status == "completed"
    assert (await lab.run(each("'text'", lab.say("x")))).error.kind == "loop"


async def test_the_list_is_captured_before_the_first_iteration(lab):
    grow = {"assign": {"items": "vars.items.concat([0])"}}
    assert (await lab.run(each("vars.items", grow), vars={"items": [1, 2]}, output="vars.items")).output == [
        1,
        2,
        0,
        0,
    ]


async def test_break_and_continue_take_the_nearest_loop_or_a_label(lab):
    inner = each(
        "[1, 2, 3, 4]",
        when("loop.item === 1", {"continue": True}),
        when("loop.row === 'a' && loop.item === 3", {"break": True}),
        when("loop.row === 'b' && loop.item === 3", {"continue": {"label": "rows"}}),
        when("loop.row === 'c'", {"break": {"label": "rows"}}),
        echo("loop.row + loop.item"),
    )
    await lab.run(each("['a', 'b', 'c', 'd']", inner, echo("loop.row"), alias="row", label="rows"))
    assert lab.calls == ["a2", "a", "b2"]


async def test_assignments_run_in_order_along_dot_paths_and_leave_earlier_values_alone(lab):
    mappings = {"old": "vars.user", "user.name.first": "'Ada'", "copy": "vars.user.name.first", "list.1": "9"}
    result = await lab.run({"assign": mappings}, vars={"user": {"id": 1}, "list": [1, 2]})
    assert result.context["vars"] == {
        "old": {"id": 1},
        "user": {"id": 1, "name": {"first": "Ada"}},
        "copy": "Ada",
        "list": [1, 9],
    }


async def test_a_subflow_is_a_function_with_a_context_of_its_own(lab):
    inner = {"nodes": [{"assign": {"got": "[input, vars.secret, steps.echo]"}}]}
    result = await lab.run(
        lab.say("parent"),
        {"subflow": inner, "as": "default"},
        {"subflow": {**inner, "output": "vars.got[0]"}, "input": {"n": "input + 1"}, "as": "mapped"},
        given=1,
        vars={"secret": 1},
    )
    assert result.context["steps"]["default"] == {"input": 1, "steps": {}, "vars": {"got": [1, None, None]}}
    assert result.context["steps"]["mapped"] == {"n": 2}
    assert result.context["vars"] == {"secret": 1}


async def test_a_failure_in_a_subflow_has_the_inner_error_as_its_cause(lab):
    error = (await lab.run({"subflow": {"nodes": [BOOM]}})).error
    assert (error.kind, error.cause.kind) == ("subflow", "step")
    assert error.cause.path == ("nodes", 0, "subflow", "nodes", 0)


async def test_named_subflows_may_refer_forwards_and_recurse(lab):
    factorial = {
        "nodes": [
            when("input <= 1", {"finish": {"output": "1"}}),
            {"subflow": "factorial", "input": "input - 1", "as": "rest"},
        ],
        "output": "input * steps.rest",
    }
    main = {"nodes": [{"subflow": "factorial", "as": "f"}], "output": "steps.f"}
    runner = lab.runner(lambda b: b.register_flow("main", main).register_flow("factorial", factorial))
    assert (await runner.run("main", 5).get_result()).output == 120


@pytest.mark.parametrize(
    "node",
    [
        {"subflow": "again"},
        {"try": [{"subflow": "again"}], "catch": [{"subflow": "again"}]},
        {"parallel": [[{"subflow": "again", "as": "a"}], [{"subflow": "again", "as": "b"}]], "settle": "all"},
    ],
)
async def test_endless_recursion_is_stopped(lab, node):
    runner = lab.runner(lambda b: b.register_flow("again", {"nodes": [node]}), on_event=None)
    error = (await runner.run("again").get_result()).error
    assert "limit on recursion" in error.message and len(error.message) < 150
    assert str(error.to_dict()).count("'message'") < 200


async def test_finish_ends_the_nearest_flow_or_the_one_with_its_tag(lab):
    def nested(finish):
        innermost = {"nodes": [{"assign": {"here": "'inner'"}}, {"finish": finish}, BOOM]}
        middle = {"tag": "middle", "nodes": [{"subflow": innermost}], "output": "'middle went on'"}
        return {"subflow": middle, "as": "m"}

    assert (await lab.run(nested(True), output="steps.m")).output == "middle went on"
    tagged = await lab.run(nested({"tag": "middle", "output": "vars.here"}), output="steps.m")
    assert (tagged.output, tagged.finished_by) == ("inner", None)
    unmatched = await lab.run(nested({"tag": "nowhere"}), BOOM, output="'root'")
    assert (unmatched.output, unmatched.finished_by) == ("root", "nowhere")


async def test_catch_sees_the_error_and_swallows_it_and_finally_follows(lab):
    section = {"try": [BOOM, lab.say("never")], "catch": [echo("error")], "finally": [lab.say("finally")]}
    await lab.run(section, lab.say("after"))
    error, *rest = lab.calls
    assert (error["kind"], error["message"], error["stepId"]) == ("step", "boom", "boom")
    assert (error["path"], rest) == (["nodes", 0, "try", 0], ["finally", "after"])


@pytest.mark.parametrize("jump", [{"break": True}, {"continue": True}, {"finish": True}])
async def test_control_flow_passes_catch_but_runs_finally(lab, jump):
    await lab.run(each("[1]", {"try": [jump], "catch": [lab.say("catch")], "finally": [lab.say("finally")]}))
    assert lab.calls == ["finally"]


async def test_an_error_in_catch_flies_on_and_one_in_finally_replaces_the_outcome(lab):
    def fail(text):
        return [{"step": "boom", "input": repr(text)}]

    assert (
        await lab.run({"try": fail("a"), "catch": fail("b"), "finally": [lab.say("f")]})
    ).error.message == "b"
    assert lab.calls == ["f"]
    assert (await lab.run({"try": fail("a"), "finally": []})).error.message == "a"
    assert (await lab.run({"try": [{"finish": True}], "finally": fail("c")})).error.message == "c"
