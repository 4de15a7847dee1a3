import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from flowstudio.graph import edits

LOG = ("log", {"message": "Hello"})


def test_each_key_is_applied_and_the_burst_is_one_undo_step(inspect):
    ui = inspect(a=LOG)
    original = ui.document.root
    for typed in (" w", "orld"):
        ui.type("message", typed)
        assert ui.config().message == ui["message"].text()
    ui.undo()
    assert ui.document.root is original
    assert ui["message"].text() == "Hello"
    ui.press(Qt.Key_Z, Qt.ControlModifier | Qt.ShiftModifier)
    assert ui["message"].text() == "Hello world"


def test_each_visit_to_a_field_is_its_own_undo_step(inspect):
    ui = inspect(a=LOG)
    for name, text in (("message", "1"), ("label", "Greet"), ("message", "2")):
        ui.type(name, text)
    ui.undo()
    assert (ui.config().message, ui.config().label) == ("Hello1", "Greet")


def test_undo_in_an_untouched_field_loses_nothing(inspect):
    ui = inspect(a=LOG, b=("log", {"message": "Other"}))
    ui.document.select(["b"])
    ui["message"].setFocus()
    ui.undo()
    assert ui["message"].text() == ui.config().message == "Other"
    assert not ui.document.unsaved


def test_a_refresh_leaves_focus_cursor_and_text_alone(inspect):
    ui = inspect(a=LOG)
    field = ui["message"]
    field.setFocus()
    ui.press(Qt.Key_Home)
    ui.press(Qt.Key_Right, times=2)
    for x, letter in enumerate("abc", 1):
        ui.keys(letter)
        ui.panel.refresh_data()
        ui.document.edit("Move", lambda g, x=x: edits.move_nodes(g, {"a": (x, 0)}))
    assert field.hasFocus()
    assert field.text() == ui.config().message == "Heabcllo"


@pytest.mark.parametrize(
    "text", ["x" * 40_000, "10\u00a0kg", "<b>bold</b> &amp;", "😀 {{ input.a }} 😀", " padded "], ids=range(5)
)
def test_pasted_text_is_kept_exactly(inspect, text):
    ui = inspect(a=("file.read", {}))
    ui.paste("path", text)
    ui.keys("!")
    assert ui.config().path == text + "!"


def test_enter_adds_no_line_to_a_one_line_field_and_shift_enter_adds_a_real_one(inspect):
    ui = inspect(a=("file.read", {}))
    ui.paste("path", "copied.txt\r\n")
    ui.press(Qt.Key_Return)
    assert ui.config().path == "copied.txt"
    ui.press(Qt.Key_Return, Qt.ShiftModifier)
    assert ui.config().path == "copied.txt\n"


def test_invalid_text_stays_with_a_message_while_other_fields_apply(inspect):
    ui = inspect(a=LOG)
    ui.panel.focus_field(("retry", "attempts"))
    ui.replace("retry.attempts", "-3")
    assert "greater than or equal to 0" in ui.note("retry.attempts")
    ui.type("message", "!")
    ui.replace("retry.delay", "2")
    assert (ui.config().message, ui.config().retry.delay, ui.config().retry.attempts) == ("Hello!", 2000, 0)
    assert ui["retry.attempts"].text() == "-3"


def test_invalid_text_waits_in_its_own_node_and_the_author_is_told(inspect, qtbot):
    ui = inspect(a=("step", {}), b=("step", {"config": [1]}))
    ui.type("config", '{"half": ')
    with qtbot.waitSignal(ui.document.refused):
        ui.document.select(["b"])
    assert ui["config"].text() == "[\n  1\n]"
    assert ui.note("config") == ""
    ui.document.select(["a"])
    assert "Line 1" in ui.note("config")
    ui.type("config", "true}")
    assert ui.config().config == {"half": True}


def test_undo_takes_back_invalid_text_before_any_earlier_edit(inspect):
    ui = inspect(a=("wait", {"ms": 5000}))
    ui.type("label", "Rest")
    ui.type("ms", "?")
    ui.undo()
    assert (ui["ms"].text(), ui.note("ms"), ui.config().label) == ("5", "", "Rest")


@pytest.mark.parametrize(
    ("typed", "ms"),
    [("3", 3000), ("1.1", 1100), ("90s", 90_000), ("2 h", 7_200_000), ("5m", 300_000), ("7ms", 7)],
)
def test_a_duration_is_stored_in_milliseconds(inspect, typed, ms):
    ui = inspect(a=("wait", {}))
    ui.replace("ms", typed)
    assert ui.config().ms == ms


def test_a_duration_is_shown_in_its_largest_whole_unit(inspect):
    ui = inspect(a=("wait", {"ms": 5_400_000}))
    assert (ui["ms"].text(), ui["ms#unit"].currentText()) == ("90", "minutes")
    ui.pick("ms#unit", "hours")
    assert ui.config().ms == 90 * 3_600_000


def test_the_wheel_changes_no_control(inspect):
    ui = inspect(a=("loop", {}))
    ui["label"].setFocus()
    at = QPointF(5, 5)
    turn = QWheelEvent(at, at, QPoint(), QPoint(0, -120), Qt.NoButton, Qt.NoModifier, Qt.NoScrollPhase, False)
    QApplication.sendEvent(ui["mode"], turn)
    assert ui.config().mode == "forEach"
    assert ui["label"].hasFocus()


def test_editing_finished_is_reported_once_and_only_after_an_edit(inspect, qtbot):
    finished = []
    ui = inspect(a=LOG, b=LOG, sources={"editing_finished": finished.append})
    ui["message"].setFocus()
    ui["label"].setFocus()
    ui.type("message", "!!")
    assert finished == []
    ui["label"].setFocus()
    assert finished == ["a"]
    ui.keys("x")
    ui.document.select(["b"])
    qtbot.waitUntil(lambda: finished == ["a", "a"])


def test_tab_goes_down_the_form(inspect):
    ui = inspect(a=("loop", {}))
    ui.pick("mode", "While")
    ui["label"].setFocus()
    visited = []
    for _ in range(6):
        ui.press(Qt.Key_Tab)
        visited.append(QApplication.focusWidget().objectName())
    assert visited == ["mode", "condition#builder", "condition", "max", "collect", "output_key"]


def test_undo_that_returns_to_another_node_keeps_the_keys_in_the_same_field(inspect):
    ui = inspect(a=LOG, b=("fail", {}))
    ui.type("message", "!")
    ui.document.select(["b"])
    ui["message"].setFocus()
    ui.undo()
    ui.press(Qt.Key_Z, Qt.ControlModifier | Qt.ShiftModifier)
    assert ui["message"].hasFocus()
    assert ui.config("a").message == "Hello!"


def test_windows_line_endings_survive_an_edit(inspect):
    ui = inspect(a=("log", {"message": "a\r\nb"}))
    ui.type("message", "c")
    assert ui.config().message == "a\r\nbc"


def test_text_that_a_validator_turns_into_fields_stays_under_the_cursor(inspect):
    ui = inspect(a=("http.request", {"method": "POST"}))
    ui.click(ui["body#mode"].buttons["Text"])
    ui.type("body", '{"a": "{{ input.a }}"} ')
    ui.panel.refresh_data()
    assert ui["body"].hasFocus() and ui["body"].text() == '{"a": "{{ input.a }}"} '
    assert ui.config().body == {"a": "{{ input.a }}"}
    ui.click(ui["body#mode"].buttons["Fields"])
    assert ui["body.a"].text() == "{{ input.a }}"


def test_a_pasted_curl_command_fills_the_request_in_one_undo_step(inspect):
    ui = inspect(a=("http.request", {}))
    ui.paste("url", "curl -X PUT -H 'Accept: text/csv' http://localhost/orders")
    assert (ui["method"].currentText(), ui["url"].text()) == ("PUT", "http://localhost/orders")
    assert ui["headers.Accept"].text() == "text/csv"
    ui.undo()
    assert not ui.document.unsaved
