from contextlib import closing

import pytest

from flowstudio.graph.json_text import UnreadableError
from flowstudio.store.database import Database
from flowstudio.store.errors import NotFoundError, StoreError
from flowstudio.store.flows import FlowStore, Saved
from tests.service.support import chain, node


def saying(text):
    return chain(node("say", "log", message=text))


@pytest.fixture
def flows():
    with closing(Database()) as db:
        yield FlowStore(db)


def test_only_a_save_that_differs_writes_a_revision(flows):
    flow_id = flows.create("A", saying("one"))
    reordered = saying("one").replace(nodes=saying("one").nodes[::-1])
    assert flows.save(flow_id, reordered, base=1) == Saved(1, written=False)
    assert flows.save(flow_id, saying("two"), base=1, name="Second") == Saved(2, written=True)
    assert [(row.number, row.name) for row in flows.revisions(flow_id)] == [(2, "Second"), (1, "")]
    assert [row.number for row in flows.revisions(flow_id, before=2)] == [1]
    assert (flows.load(flow_id), flows.load(flow_id, 1)) == (saying("two"), saying("one"))


def test_two_windows_saving_one_flow_keep_both_versions(flows):
    flow_id = flows.create("A", saying("base"))
    with closing(Database()) as other:
        FlowStore(other).save(flow_id, saying("theirs"), base=1)
    assert flows.save(flow_id, saying("mine"), base=1) == Saved(3, written=True, conflict=2)
    assert [flows.load(flow_id, number) for number in (2, 3)] == [saying("theirs"), saying("mine")]


def test_names_stay_unique_through_create_rename_and_undelete(flows):
    first = flows.create("50% 'off'", chain())
    flows.delete(first)
    second = flows.create(" 50%  'off' ", chain())
    flows.undelete(first)
    flows.duplicate(second)
    assert [row.name for row in flows.list()] == ["50% 'off'", "50% 'off' 2", "50% 'off' copy"]
    with pytest.raises(StoreError, match="already called"):
        flows.rename(first, "50% 'off'")


def test_saving_a_flow_that_was_deleted_elsewhere_brings_it_back_inactive(flows):
    flow_id = flows.create("A", saying("one"))
    flows.publish(flow_id, 1)
    flows.delete(flow_id)
    assert (flows.find("A"), flows.active()) == (None, [])
    flows.save(flow_id, saying("two"), base=1)
    assert (flows.get("A").head, flows.active()) == (2, [])
    with pytest.raises(NotFoundError, match="no revision 9"):
        flows.publish(flow_id, 9)


def test_an_unreadable_flow_is_listed_with_its_problem_and_repaired_by_a_save(flows):
    flow_id = flows.create("A", chain())
    with closing(Database()) as db:
        db.write(lambda sql: sql.execute("""UPDATE revisions SET graph = '{"nodes": ['""").close())
    with pytest.raises(UnreadableError) as caught:
        flows.load(flow_id)
    assert caught.value.text == '{"nodes": ['
    assert "cut off" in flows.list()[0].problem
    flows.save(flow_id, saying("fixed"), base=1)
    assert flows.list()[0].problem == ""


def test_a_draft_is_offered_back_only_once_its_editor_has_gone(flows):
    with closing(Database()) as editor:
        FlowStore(editor).put_draft("d", None, saying("unsaved"), None, "Untitled", None)
        assert flows.orphaned_drafts() == []
    (draft,) = flows.orphaned_drafts()
    assert (draft.graph, draft.title) == (saying("unsaved"), "Untitled")
    flows.drop_draft("d")
    assert flows.orphaned_drafts() == []
