"""Shows which of the user's own blocks did not load, and where such blocks go."""

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from flowstudio.service.plugins import blocks_folder, plugin_problems
from flowstudio.ui.window import MainWindow


def install(window: MainWindow) -> None:
    window.menus.add("File", "openBlocksFolder", "Open my blocks folder", _open_folder)
    if problems := plugin_problems():
        fixes = {"Open folder": _open_folder, "Dismiss": lambda: window.notices.withdraw("plugins")}
        window.notices.post("plugins", " ".join(problems), "warning", fixes)


def _open_folder() -> None:
    blocks_folder().mkdir(parents=True, exist_ok=True)
    QDesktopServices.openUrl(QUrl.fromLocalFile(blocks_folder()))
