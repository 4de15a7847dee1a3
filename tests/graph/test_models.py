import pytest
from pydantic import TypeAdapter, ValidationError

from flowstudio.graph.catalog import CATALOG, Block, Catalog
from flowstudio.graph.configs import ActionConfig, LoopConfig
from flowstudio.graph.fields import ConnectionRef, missing_essentials
from flowstudio.graph.models import PlaceholderNode
from flowstudio.graph.outlets import has_inlet, outlets_of, summary_of, title_of
from flowstudio.graph.reading import dump_graph, read_graph
from flowstudio.graph.values import remembered
from tests.graph.samples import cases, flow, node


def only_node(node_type, **config):
    return flow(node("a", node_type, **config)).nodes[0]


@pytest.mark.parametrize("block", list(CATALOG), ids=lambda block: block.type)
def test_every_block_reads_with_a_bare_config_and_with_its_starter(block):
    for config in ({}, block.starter):
        graph = flow({"id": "a", "type": block.type, "config": config})
        assert type(graph.nodes[0].config) is block.config
        assert title_of(graph.nodes[0]) == block.title
        assert "\n" not in summary_of(graph.nodes[0])
        assert read_graph(dump_graph(graph)) == graph


def test_a_connection_is_a_uuid_or_empty():
    reference = TypeAdapter(ConnectionRef)
    for good in ("", "6fa459ea-ee8a-3ca4-894e-db77e160355e"):
        assert reference.validate_python(good) == good
    for bad in ("hunter2", "6fa459eaee8a3ca4894edb77e160355e", " ", None):
        with pytest.raises(ValidationError):
            reference.validate_python(bad)


def test_a_block_is_journaled_unless_it_says_it_is_pure():
    catalog = Catalog()
    common = {"title": "", "family": "", "icon": "", "description": "", "config": ActionConfig}
    catalog.register(Block(type="unmarked", **common))
    catalog.register(Block(type="marked", pure=True, **common))
    assert (catalog.pure_types, catalog.journaled_types) == ({"marked"}, {"unmarked"})
    with pytest.raises(ValueError, match="already registered"):
        catalog.register(Block(type="marked", **common))


def test_blocks_that_reach_outside_are_journaled():
    assert {"step", *(block.type for block in CATALOG if block.access)} <= CATALOG.journaled_types
    assert {"if", "assign", "loop"} <= CATALOG.pure_types


@pytest.mark.parametrize(
    ("node_type", "config", "branches"),
    [
        ("trigger", {}, [None]),
        ("step", {}, [None, "error"]),
        ("if", {"cases": cases("b", "a", "b", "", "default")}, ["b", "a", None]),
        ("loop", {}, ["body", None]),
        ("parallel", {"branches": ["x", "y"]}, ["x", "y", None]),
        ("try", {}, ["try", "catch", "finally", None]),
        ("finish", {}, []),
        ("break", {}, []),
        ("note", {}, []),
    ],
)
def test_outlets_come_in_drawing_order(node_type, config, branches):
    made = only_node(node_type, **config)
    assert [outlet.branch for outlet in outlets_of(made)] == branches
    assert has_inlet(made) == (node_type not in ("trigger", "note"))


def test_only_fields_that_are_shown_can_be_missing():
    assert [spec.key for spec in missing_essentials(LoopConfig(mode="while"))] == ["condition"]
    assert missing_essentials(LoopConfig(mode="times", times=0)) == []


def test_a_placeholder_says_what_is_wrong_and_keeps_its_title():
    unknown, broken = only_node("slack.post", label="Tell sales"), only_node("loop", mode="until")
    assert type(unknown) is type(broken) is PlaceholderNode
    assert (title_of(unknown), summary_of(unknown)) == (
        "Tell sales",
        "There is no block of type 'slack.post'.",
    )
    assert summary_of(broken).startswith("config.mode: ")


@pytest.mark.parametrize("size", [-1, 1e300])
def test_a_note_of_a_size_that_cannot_be_drawn_becomes_a_placeholder(size):
    assert type(only_node("note", height=size)) is PlaceholderNode


def test_values_are_frozen_and_a_copy_forgets_what_was_derived():
    config = ActionConfig(label="a")
    shouted = remembered(lambda value: [value.label.upper()])
    assert shouted(config) is shouted(config)
    assert shouted(config.replace(label="b")) == ["B"]
    with pytest.raises(ValidationError):
        config.label = "c"
