import pytest

from flowstudio.expressions import evaluate
from flowstudio.graph.configs import Case, IfConfig, TriggerConfig
from flowstudio.graph.fields import field_caption
from flowstudio.graph.models import nodes_by_id
from flowstudio.graph.outlets import summary_of
from flowstudio.graph.validation import validate_graph
from tests.graph.sketches import BOOM, TWICE, draw, group_of


def setting(value, to="state"):
    return "assign", {"mappings": [{"to": to, "from": value}]}


def after_fix(graph):
    (issue,) = validate_graph(graph)
    fixed = issue.fixes[0].apply(graph)
    assert validate_graph(fixed) == []
    return issue, nodes_by_id(fixed)["n"].config


@pytest.mark.parametrize("path", ["input.name", "input.rows[0].id", "vars.total", "run.startedAt"])
def test_a_path_alone_in_a_text_field_warns_and_gets_its_braces(path):
    issue, config = after_fix(draw("t>n", n=("log", {"message": path})))
    assert (issue.level, issue.config_field) == ("warning", ("message",))
    assert config.message == f"{{{{ {path} }}}}"


@pytest.mark.parametrize("text", ["input.csv", "error.log", "steps.JSON", "run.failed", "See input.name"])
def test_text_that_only_resembles_a_path_is_left_alone(text):
    assert validate_graph(draw("t>n", n=("log", {"message": text}))) == []


@pytest.mark.parametrize(
    ("typed", "advice", "value"),
    [
        ("up", "put it in quotes", "up"),
        ("Not found!", "put it in quotes", "Not found!"),
        ("ops@example.com", "put it in quotes", "ops@example.com"),
        ("{{ input.n }}", "takes no {{ }}", 2),
        ("`{{ input.n }}` costs $5\\", "takes no {{ }}", "`2` costs $5\\"),
    ],
)
def test_text_in_an_expression_field_is_explained_and_rewritten(typed, advice, value):
    issue, config = after_fix(draw("t>n", n=setting(typed)))
    assert advice in issue.message
    assert evaluate(config.mappings[0].from_, {"input": {"n": 2}}) == value


def offered(graph, read):
    (issue,) = validate_graph(graph)
    return {fix.title: read(nodes_by_id(fix.apply(graph))["n"].config) for fix in issue.fixes}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("{{ input.n }} > 100", ["input.n > 100"]),
        ('{{ input.n || 1 }} == "paid"', ['(input.n || 1) == "paid"']),
        ('{{ input.n }} == "{{ input.m }}"', []),
        ('{{ input.a }} > 1 && input.s == "{{ input.b }}"', []),
        ("{{ input.n }} is large", []),
        ("approved", []),
    ],
)
def test_no_fix_turns_a_condition_into_text_that_is_always_true(typed, meant):
    case = draw("t>n", n=("if", {"cases": [{"label": "yes", "when": typed}]}))
    assert list(offered(case, lambda config: config.cases[0].when).values()) == meant
    where = draw("t>n", n=("list.filter", {"items": "input", "where": typed}))
    assert list(offered(where, lambda config: config.where).values()) == meant


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("{{ input.n }} + 1", {"Drop the braces": 3, "Make it text": "2 + 1"}),
        ("{{ input.n }}-{{ input.n }}", {"Drop the braces": 0, "Make it text": "2-2"}),
        ("{{ input.n }}px", {"Make it text": "2px"}),
        ("{{ input.n + 1 }}", {"Drop the braces": 3}),
    ],
)
def test_a_value_in_braces_is_offered_each_reading_that_it_has(typed, values):
    def value_of(config):
        return evaluate(config.mappings[0].from_, {"input": {"n": 2}})

    assert offered(draw("t>n", n=setting(typed)), value_of) == values


@pytest.mark.parametrize("typed", ["inptu.name", "input.", "True", "loop.item", "1 +"])
def test_a_faulty_expression_is_not_taken_for_text(typed):
    (issue,) = validate_graph(draw("t>n", n=setting(typed)))
    assert "quotes" not in issue.message


def test_a_misspelt_variable_warns_but_one_that_a_program_may_give_does_not():
    issue, config = after_fix(draw("t>a>n", a=setting("1", "kind"), n=setting("vars.knd", "copy")))
    assert (issue.level, issue.code) == ("warning", "unknown-variable")
    assert config.mappings[0].from_ == "vars.kind"
    assert validate_graph(draw("t>n", n=setting("vars.customer"))) == []


def test_three_missing_fields_are_listed_with_commas():
    (issue,) = validate_graph(draw("t>n", n="sql.insert"))
    assert issue.message.endswith("“File”, “Table” and “Rows”.")


def test_a_cron_line_that_matches_no_date_is_an_error():
    source = {"type": "schedule", "mode": "cron", "cron": "0 0 */31 * MON#2"}
    (issue,) = validate_graph(draw("t", t=("trigger", {"sources": [source]})))
    assert issue.level == "error"
    assert "matches no date" in issue.message


@pytest.mark.parametrize(
    ("source", "summary"),
    [
        ({"type": "schedule", "mode": "interval", "every": 20_000}, "every 20 seconds"),
        ({"type": "schedule", "mode": "interval", "every": 3_600_000}, "every hour"),
        ({"type": "schedule", "at": "08:30"}, "daily at 08:30"),
        ({"type": "schedule", "mode": "weekly", "days": ["mon", "fri"], "at": "9"}, "Mon, Fri at 9"),
        ({"type": "schedule"}, "on schedule"),
        ({"type": "folder", "path": "~/Downloads", "pattern": "*.pdf"}, "*.pdf in Downloads"),
    ],
)
def test_a_triggers_card_says_what_starts_it(source, summary):
    graph = draw("t", t=("trigger", {"sources": [source], "event_types": [""]}))
    assert summary_of(graph.nodes[0]) == summary


def test_a_field_is_named_as_its_form_names_it():
    assert field_caption(IfConfig(cases=[Case()]), ("cases", 0, "when")) == "Cases 1 › When"
    assert field_caption(TriggerConfig(), ("output",)) == "Flow output"
    assert field_caption(TriggerConfig(), ("sources", 3, "gone")) == "Starts on 4 › gone"


def test_a_loose_node_is_connected_in_one_step_where_the_flow_has_one_end():
    issue, _ = after_fix(draw("t>a n"))
    assert issue.fixes[0].title == "Run it after “a”"
    for graph in (
        draw("t>a a.error>b n", a=BOOM),
        draw("t>l n", l=TWICE),
        draw("t>f n", f="finish"),
        draw("t>l>f l.body>b n", l=TWICE, f="finish"),
    ):
        assert [list(issue.fixes) for issue in validate_graph(graph)] == [[]]


def test_a_groups_card_does_not_count_its_start():
    assert summary_of(draw("g", g=group_of("t>a>b")).nodes[0]) == "2 nodes"


@pytest.mark.parametrize(
    ("typed", "meant"), [("new york", "America/New_York"), ("Asia/Berlin", "Europe/Berlin")]
)
def test_a_city_as_the_time_zone_gets_its_zones_name(typed, meant):
    source = {"type": "schedule", "at": "9", "timezone": typed}
    (issue,) = validate_graph(draw("t", t=("trigger", {"sources": [source]})))
    assert issue.message.endswith(f"Did you mean {meant}?")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("total", "vars.total"), ("total < boom.n + total", "vars.total < steps.boom.n + vars.total")],
)
def test_a_variable_or_result_read_by_its_bare_name_gets_its_root(typed, meant):
    issue, config = after_fix(draw("t>a>b>n", a=setting("1", "total"), b=BOOM, n=setting(typed)))
    assert "Write vars.total" in issue.message
    assert config.mappings[0].from_ == meant


def test_skipping_errors_warns_where_the_error_outlet_is_wired():
    skipping = "log", {"on_error": "skip"}
    assert validate_graph(draw("t>n>a", n=skipping)) == []
    issue, config = after_fix(draw("t>n n.error>a", n=skipping))
    assert (issue.code, config.on_error) == ("unused-error-outlet", "fail")
