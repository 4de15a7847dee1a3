from PySide6.QtTest import QTest

from tests.ui.runs.support import shown

MARKER = "marker-7Qx2Vb9Lk4Zp"


def leaks(*folders):
    """The files that hold the marker, apart from those of the vault."""
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [
        path.name for path in files if path.parent.name != "secrets" and MARKER.encode() in path.read_bytes()
    ]


def fill(qtbot, parent, name, text):
    field = shown(qtbot, parent, name)
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, text)
    return field
