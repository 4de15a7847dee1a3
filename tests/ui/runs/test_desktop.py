import json
import sys

import pytest
from PySide6.QtWidgets import QAbstractButton, QSystemTrayIcon

from flowstudio.service import notifications
from flowstudio.service.notifications import Notification
from flowstudio.ui.runs import desktop
from tests.service.support import chain, node, publish
from tests.ui.driving import click_row, press, press_in_toast, question, toasts, trigger, words_in
from tests.ui.runs.support import mark_on

FAILING = chain(node("stop", "fail", message="Out of stock"), event_types=["order"])


@pytest.fixture
def active(service, finish):
    return finish(publish(service, "Stock", FAILING))


def captions(dialog):
    return {button.text() for button in dialog.findChildren(QAbstractButton)}


def test_a_failed_run_is_announced_and_counted_until_the_runs_are_seen(
    qtbot, window, service, finish, active
):
    finish(service.emit("order"))
    qtbot.waitUntil(lambda: "Stock failed: Out of stock" in toasts(window))
    assert [toast.tone for toast in window.toasts.shown] == ["error"]
    qtbot.waitUntil(lambda: mark_on(window, "Runs") == "1")
    press_in_toast(window, "Show runs")
    assert (window.sidebar.open_page, mark_on(window, "Runs")) == ("runs", "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs an executable script")
def test_the_notify_block_reaches_the_desktop_as_plain_text(
    qtbot, window, service, finish, tmp_path, monkeypatch
):
    sender, heard = tmp_path / "sender", tmp_path / "heard.json"
    sender.write_text(
        f"#!{sys.executable}\nimport json, sys\njson.dump(sys.argv[1:], open({str(heard)!r}, 'w'))\n"
    )
    sender.chmod(0o700)
    monkeypatch.setattr(notifications.shutil, "which", lambda name: str(sender))
    finish(
        service.start_run(chain(node("tell", "notify", title="-u low", message="<b>1 & 2</b>"))).get_result()
    )
    assert "-u low: <b>1 & 2</b>" in toasts(window)
    assert [toast.tone for toast in window.toasts.shown] == ["info"]
    qtbot.waitUntil(lambda: heard.exists() and heard.read_text().endswith("]"))
    assert json.loads(heard.read_text())[1:] == ["--", "-u low", "&lt;b&gt;1 &amp; 2&lt;/b&gt;"]


def test_a_flood_of_notifications_is_summed_up(qtbot, open_window, monkeypatch):
    monkeypatch.setattr(desktop, "QUIET_MS", 20)
    window = open_window()
    for number in range(50):
        window.service.notifier(Notification("Failed", f"number {number}"))
    assert toasts(window) == "Failed: number 0 Failed: number 1 Failed: number 2"
    qtbot.waitUntil(lambda: "47 more notifications: The latest: Failed: number 49" in toasts(window))


def test_closing_with_nothing_active_asks_nothing(window):
    window.close()
    assert window.has_ended


def test_closing_says_what_stops_and_offers_no_tray_where_there_is_none(window, service, finish, active):
    finish(service.start_run(chain(node("pause", "wait", ms=3_600_000))).get_result())
    window.close()
    assert "Stock" in words_in(question(window))
    assert "1 unfinished run " in words_in(question(window))
    assert captions(question(window)) == {"Quit", "Cancel"}
    press(question(window), "Cancel")
    assert not window.has_ended
    window.close()
    press(question(window), "Quit")
    assert window.has_ended


def test_closing_asks_nothing_while_another_process_has_the_triggers(open_window, active):
    second = open_window()
    second.close()
    assert second.has_ended


def test_flows_keep_running_in_the_tray(qtbot, window, service, finish, active, monkeypatch):
    monkeypatch.setattr(desktop, "has_tray", lambda: True)
    window.close()
    press(question(window), "Keep running in the tray")
    assert window.isHidden()
    finish(service.emit("order"))
    qtbot.waitUntil(lambda: service.runs.count(status="failed") == 1)

    tray = window.findChild(QSystemTrayIcon)
    tray.activated.emit(QSystemTrayIcon.ActivationReason.Trigger)
    assert window.isVisible()
    window.close()
    press(question(window), "Keep running in the tray")
    tray.contextMenu().actions()[-1].trigger()
    assert window.has_ended


def test_closing_asks_nothing_while_another_process_stands_by(window, open_window, active):
    open_window()
    window.close()
    assert window.has_ended


def test_a_failure_in_the_process_that_has_the_triggers_is_told_here_too(
    qtbot, window, open_window, finish, active
):
    second = open_window()
    finish(second.service.emit("order"))
    qtbot.waitUntil(lambda: toasts(second) == toasts(window) == "Stock failed: Out of stock")


def test_a_message_of_many_lines_makes_a_toast_of_few(window):
    window.service.notifier(Notification("Failed", "x\n" * 80))
    assert window.toasts.shown[0].height() < 150


def test_deleting_an_active_flow_asks_first(qtbot, window, service, active):
    flows = window.sidebar.show_page("flows")
    click_row(flows.list, 0)
    trigger(window, "deleteListed")
    assert "its triggers will stop" in words_in(question(window)) and service.flows.active()
    press(question(window), "Delete")
    qtbot.waitUntil(lambda: not service.flows.active())
