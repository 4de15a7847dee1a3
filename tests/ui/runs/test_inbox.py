import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPlainTextEdit

from tests.service.support import chain, node
from tests.ui.driving import click_row, press, press_in_toast, titles, toasts, words_in
from tests.ui.runs.support import mark_on

ASKING = chain(
    node(
        "ask",
        "approval",
        question="Order {{ input.id }} <i>ok</i>?",
        details="{{ input }}",
        output_key="said",
    ),
    output="steps.said",
)


@pytest.fixture
def orders(service, finish):
    runs = [service.start_run(ASKING, {"id": number}, name="Orders") for number in (1, 2, 3)]
    for run in runs:
        finish(run.get_result())
    return runs


@pytest.fixture
def inbox(qtbot, window, orders):
    page = window.sidebar.show_page("approvals")
    qtbot.waitUntil(lambda: len(page.list.rows) == 3)
    return page


def row_of(inbox, number):
    return titles(inbox.list).index(f"Order {number} <i>ok</i>?")


def test_waiting_approvals_are_counted_and_announced(qtbot, window, orders):
    qtbot.waitUntil(lambda: mark_on(window, "Approvals") == "3")
    assert "Orders needs approval" in toasts(window)
    press_in_toast(window, "Show approvals")
    assert window.sidebar.open_page == "approvals"


def test_an_answer_and_its_comment_reach_only_their_own_run(qtbot, window, service, orders, inbox):
    click_row(inbox.list, row_of(inbox, 2))
    assert inbox.data.value == {"id": 2}
    assert "Order 2 <i>ok</i>?" in words_in(inbox)
    qtbot.keyClicks(inbox.comment, "Too dear")
    click_row(inbox.list, row_of(inbox, 3))
    assert inbox.comment.text() == ""
    press(inbox, "Approve")
    qtbot.waitUntil(lambda: len(inbox.list.rows) == 2 and inbox.reject.isEnabled())
    click_row(inbox.list, row_of(inbox, 2))
    press(inbox, "Reject")

    qtbot.waitUntil(lambda: service.runs.count(status="completed") == 2)
    answers = [service.runs.result(run.run_id)["output"] for run in orders[1:]]
    assert [(each["outcome"], each["comment"]) for each in answers] == [
        ("rejected", "Too dear"),
        ("approved", ""),
    ]
    qtbot.waitUntil(lambda: mark_on(window, "Approvals") == "1")


def test_a_double_click_approves_one_order_only(qtbot, service, inbox):
    inbox._guard.setInterval(60_000)  # however slow the machine, the second click comes within it
    press(inbox, "Approve")
    qtbot.waitUntil(lambda: len(inbox.list.rows) == 2)
    qtbot.mouseClick(inbox.approve, Qt.LeftButton)
    inbox._guard.start(0)
    qtbot.waitUntil(inbox.approve.isEnabled)
    assert len(service.approvals()) == 2


def test_an_approval_answered_elsewhere_leaves_the_inbox(qtbot, service, finish, inbox):
    for approval in service.approvals():
        finish(service.answer(approval.id, True))
    qtbot.waitUntil(lambda: "Nothing to approve" in words_in(inbox))


def test_a_new_approval_is_announced_however_many_wait(qtbot, window, service, orders, monkeypatch):
    monkeypatch.setattr("flowstudio.ui.runs.attention._COUNTED", 2)
    qtbot.waitUntil(lambda: "needs approval" in toasts(window))
    service.start_run(ASKING, {"id": 4}, name="Late")
    qtbot.waitUntil(lambda: "Late needs approval" in toasts(window))


@pytest.mark.parametrize("text", ["line\n" * 80 + "end", "word " * 300 + "end"], ids=["lines", "words"])
def test_a_long_question_can_be_read_whole_and_leaves_the_buttons_in_view(
    qtbot, window, service, finish, text
):
    finish(service.start_run(chain(node("ask", "approval", question=text))).get_result())
    inbox = window.sidebar.show_page("approvals")
    qtbot.waitUntil(inbox.approve.isVisible)
    qtbot.wait(50)
    assert window.minimumSizeHint().height() < 700
    shown = [box.toPlainText() for box in inbox.findChildren(QPlainTextEdit) if box.isVisible()]
    assert shown == [service.approvals()[0].title]
