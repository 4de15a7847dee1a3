import pytest
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QImage

from flowstudio.ui.code_editor import CodeEditor
from flowstudio.ui.theme import apply_theme


@pytest.fixture
def editor(qtbot):
    editor = CodeEditor(language="python")
    qtbot.addWidget(editor)
    editor.show()
    return editor


def test_only_the_users_edits_are_signalled(editor, qtbot, qapp):
    with qtbot.assertNotEmitted(editor.textChanged, wait=20):
        editor.set_text("x = '10\u00a0kg'")
        apply_theme(qapp, "dark")
    with qtbot.waitSignal(editor.textChanged):
        qtbot.keyClicks(editor, "y")
    assert editor.text() == "yx = '10\u00a0kg'"


def test_tab_indents_the_selected_lines_instead_of_replacing_them(editor, qtbot):
    editor.set_text("a\n  b")
    editor.selectAll()
    qtbot.keyClick(editor, Qt.Key_Tab)
    assert editor.text() == "    a\n      b"
    qtbot.keyClick(editor, Qt.Key_Backtab)
    qtbot.keyClick(editor, Qt.Key_Backtab)
    assert editor.text() == "a\nb"


def test_an_error_is_underlined_at_its_place_until_the_next_edit(editor, qtbot):
    editor.set_text("😀\nx = oops")
    editor.show_error(2, 5, go_there=True)
    assert [mark.cursor.selectedText() for mark in editor.extraSelections()] == ["oops"]
    qtbot.keyClicks(editor, "1")
    assert (editor.text(), editor.extraSelections()) == ("😀\nx = 1oops", [])


def test_shift_enter_starts_a_line_that_python_can_read(editor, qtbot):
    qtbot.keyClicks(editor, "if x:")
    qtbot.keyClick(editor, Qt.Key_Return, Qt.ShiftModifier)
    assert editor.text() == "if x:\n    "


def test_pasting_a_picture_leaves_the_selected_text(editor, qapp):
    editor.set_text("keep")
    editor.selectAll()
    qapp.clipboard().setImage(QImage(2, 2, QImage.Format_RGB32))
    editor.paste()
    qapp.clipboard().clear()
    assert editor.text() == "keep"


def test_the_line_numbers_are_drawn_again_for_a_new_text(editor, qtbot):
    painted = []

    class Watcher(QObject):
        def eventFilter(self, watched, event):
            painted.extend([watched] * (event.type() == QEvent.Paint))
            return False

    editor.clearFocus()
    qtbot.wait(20)
    editor._gutter.installEventFilter(Watcher(editor))
    editor.set_text("one\ntwo")
    qtbot.waitUntil(lambda: bool(painted), timeout=5_000)
