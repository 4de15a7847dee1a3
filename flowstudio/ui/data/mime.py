"""A dragged field: the expression that reads it."""

from PySide6.QtCore import QMimeData

from flowstudio.expressions import format_path
from flowstudio.ui.data.values import Path

FIELD_MIME = "application/x-flowstudio-field"


def field_mime(path: Path) -> QMimeData:
    mime = QMimeData()
    mime.setText(format_path(path))
    mime.setData(FIELD_MIME, b"path")
    return mime
