from flowstudio.service import notifications
from flowstudio.service.notifications import WindowlessNotifier, failure_notice


def test_without_a_window_all_are_logged_and_a_few_at_a_time_reach_the_desktop(monkeypatch, caplog):
    sent, notify = [], WindowlessNotifier()
    monkeypatch.setattr(notifications, "find_sender", lambda: "sender")
    monkeypatch.setattr(notifications, "send", lambda _, notification: sent.append(notification.message))
    for number in "12345":
        notify(failure_notice("Orders", number))
    monkeypatch.setattr(notifications, "QUIET_MS", 0)
    notify(failure_notice("Orders", "6"))
    assert sent == list("1236")
    assert caplog.messages == [f"Orders failed: {number}" for number in "123456"]
