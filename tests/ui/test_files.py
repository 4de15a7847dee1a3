import json

import pytest
from PySide6.QtWidgets import QWidget

from flowstudio.graph.canonical import graphs_differ
from flowstudio.graph.opening import open_flow_file
from flowstudio.graph.reading import read_graph
from tests.ui.driving import (
    badge_shows,
    chain,
    choose_file,
    message_of,
    open_saved,
    question,
    save,
    set_message,
    toasts,
    trigger,
    type_at_end,
    words_in,
    write_json,
)

CONFIG = {"nodes": [{"assign": {"total": "1 + 1"}}], "output": "vars.total"}


def test_opening_writes_nothing_and_shows_no_badge(open_window, tmp_path):
    legacy = {"nodes": [{"id": "t", "type": "trigger", "config": {"event_type": "ping"}}]}
    path = write_json(tmp_path / "legacy.json", legacy)
    before = path.read_bytes()
    window = open_window(path)
    assert [tab.name for tab in window.tabs] == ["legacy"]
    assert not badge_shows(window)
    assert window.close()
    assert path.read_bytes() == before
    again = open_window()
    assert again.service.flows.list() == []
    assert not again.notices.shown


def test_several_files_given_at_launch_each_show_a_tab(open_window, tmp_path):
    bar = open_window(*(write_json(tmp_path / f"{name}.json", chain()) for name in "abc")).tabs.bar
    assert [bar.tabText(n) for n in range(bar.count())] == ["a", "b", "c"]
    assert bar.rect().contains(bar.tabRect(2))


def test_saving_a_file_stores_an_untrusted_flow_with_its_folder_and_spares_the_file(qtbot, window, tmp_path):
    path = write_json(tmp_path / "given.json", chain("theirs"))
    before = path.read_bytes()
    trigger(window, "open")
    choose_file(window, path)
    set_message(window.current, "mine")
    save(qtbot, window)
    flows = window.service.flows
    (flow,) = flows.list()
    assert (flow.name, flow.trusted, flow.active_revision) == ("given", False, None)
    assert flows.folder_of(flow.id) == tmp_path
    assert message_of(flows.load(flow.id)) == "mine"
    assert path.read_bytes() == before
    assert not badge_shows(window)


def test_opening_a_file_again_rereads_it_unless_it_was_edited(window, tmp_path):
    path = tmp_path / "flow.json"
    window.open_file(write_json(path, chain("one")))
    window.open_file(write_json(path, chain("two")))
    assert (len(window.tabs), message_of(window.current.document.root)) == (1, "two")
    set_message(window.current, "edited")
    window.open_file(write_json(path, chain("three")))
    assert (len(window.tabs), message_of(window.current.document.root)) == (1, "edited")


def test_each_flow_of_a_document_gets_a_tab_and_they_know_each_other(window, tmp_path):
    document = {"flows": {"helper": CONFIG, "top": {"nodes": [{"subflow": "helper"}]}}}
    window.open_file(write_json(tmp_path / "all.json", document))
    assert [tab.name for tab in window.tabs] == ["helper", "top"]
    assert window.current.name == "top"
    assert window.current.document.issues == []
    assert set(window.current.sibling_flows) == {"helper", "top"}


def test_the_flows_of_a_document_are_saved_together_and_never_call_a_namesake(qtbot, window, tmp_path):
    flows = window.service.flows
    namesake = flows.create("helper", read_graph(chain("another flow")))
    document = {
        "flows": {"helper": CONFIG, "top": {"nodes": [{"subflow": "helper"}]}},
        "hooks": {"a": ["top"]},
    }
    top = window.open_file(write_json(tmp_path / "all.json", document))
    assert "stay in the file: hooks" in toasts(window)
    trigger(window, "save")
    assert "Rename the saved one" in toasts(window)
    flows.rename(namesake, "old helper")
    save(qtbot, window)
    assert [flow.name for flow in flows.list()] == ["helper", "old helper", "top"]
    assert top.document.issues == []


def test_a_repaired_document_keeps_all_of_its_flows(qtbot, window, tmp_path):
    path = tmp_path / "all.json"
    path.write_text(json.dumps({"flows": {"one": CONFIG, "two": CONFIG}})[:-1])
    repair = window.open_file(path)
    type_at_end(repair.editor, "}")
    save(qtbot, window)
    assert [flow.name for flow in window.service.flows.list()] == ["one", "two"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ('{"nodes": [\n  {"id": "a",}\n]}', "Line 2, column"),
        ('{"nodes": [{"id": "a", "ty', "Line 1, column"),
        ("[" * 5000, "deep"),
        (json.dumps({"nodes": [{"type": "n8n-nodes-base.set", "name": "Set"}], "connections": {}}), "n8n"),
    ],
    ids=["empty", "comma", "cut off", "deep", "n8n"],
)
def test_text_that_is_no_graph_opens_in_the_editor_under_a_banner(window, tmp_path, text, words):
    path = tmp_path / "broken.json"
    path.write_text(text)
    tab = window.open_file(path)
    banner = words_in(window.findChild(QWidget, "banners"))
    assert "could not be read" in banner
    assert words in banner
    assert tab.editor.text() == text
    assert not badge_shows(window)
    trigger(window, "save")
    assert window.service.flows.list() == []


def test_a_repaired_file_goes_to_the_library_and_the_canvas(qtbot, window, tmp_path):
    path = tmp_path / "cut.json"
    whole = json.dumps(chain("kept"))
    path.write_text(whole[:-1])
    tab = window.open_file(path)
    type_at_end(tab.editor, "}")
    assert badge_shows(window)
    save(qtbot, window)
    assert message_of(window.current.document.root) == "kept"
    assert (len(window.tabs), window.current.trusted) == (1, False)
    assert path.read_text() == whole[:-1]


def test_a_file_that_cannot_be_opened_says_why_and_leaves_the_window_usable(open_window, tmp_path):
    window = open_window(tmp_path / "gone.json", tmp_path)
    assert "gone.json could not be read" in toasts(window)
    assert window.findChild(QWidget, "canvas").isVisible()


def test_export_writes_the_draft_and_leaves_it_unsaved(window, tmp_path):
    tab = open_saved(window, chain("saved"), "In/out: 100%")
    set_message(tab, "draft")
    trigger(window, "export")
    choose_file(window, tmp_path / "out")
    assert not graphs_differ(read_graph((tmp_path / "out.json").read_bytes()), tab.document.root)
    assert [each.name for each in tmp_path.iterdir()] == ["out.json"]
    assert badge_shows(window)


def test_an_engine_config_opens_and_exports_as_one(window, tmp_path):
    tab = window.open_file(write_json(tmp_path / "config.json", CONFIG))
    trigger(window, "exportConfig")
    choose_file(window, tmp_path / "out.json")
    exported = open_flow_file(tmp_path / "out.json")
    assert exported.form == "config"
    assert not graphs_differ(exported.graph, tab.document.root)


def test_a_flow_that_no_config_can_express_is_refused_before_a_file_is_chosen(window):
    raw = chain("a", "b")
    raw["edges"].append({"id": "back", "source": "log1", "target": "log0"})
    open_saved(window, raw)
    trigger(window, "exportConfig")
    assert "cannot express" in words_in(question(window))
