import pytest
from PySide6.QtCore import QSize
from PySide6.QtGui import QIcon

from flowstudio.ui.icons import icon


@pytest.mark.parametrize("size", [(20, 0), (0, 16), (0, 0), (20, 16)])
def test_an_icon_in_a_squeezed_button_is_drawn_without_a_warning(qtlog, size):
    icon("play").pixmap(QSize(*size), 2.0, QIcon.Mode.Normal)
    assert [record.message for record in qtlog.records] == []


def test_a_copy_that_qt_detaches_still_draws():
    original = icon("play")
    copy = QIcon(original)
    copy.setIsMask(True)
    assert copy.pixmap(16).toImage() == original.pixmap(16).toImage()
