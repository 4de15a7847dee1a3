from flowstudio.graph.reading import read_graph
from flowstudio.graph.validation import validate_graph


def responding(*sources):
    nodes = [
        {"id": "start", "type": "trigger", "config": {"sources": list(sources)}},
        {"id": "answer", "type": "webhook.respond"},
    ]
    return read_graph({"nodes": nodes, "edges": [{"source": "start", "target": "answer"}]})


def unheard(graph):
    return [issue for issue in validate_graph(graph) if issue.code == "unheard-response"]


def test_a_response_that_the_webhook_does_not_wait_for_is_flagged_and_fixed_in_one_step():
    graph = responding({"type": "schedule"}, {"type": "webhook", "path": "orders"})
    (issue,) = unheard(graph)
    assert (issue.level, issue.node_id) == ("warning", "answer")
    fixed = issue.fixes[0].apply(graph)
    assert fixed.nodes[0].config.sources[1].reply == "respond"
    assert unheard(fixed) == []


def test_a_flow_with_no_webhook_of_its_own_may_respond_for_its_caller():
    assert unheard(responding()) == []
