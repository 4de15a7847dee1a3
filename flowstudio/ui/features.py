"""What is plugged into the window. Each module has `install(window)`, called once the store is open."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

FEATURES: list[str] = [
    # One module a line, in the order of their sidebar pages and toolbar buttons.
    "flowstudio.ui.debug.feature",
    "flowstudio.ui.runs.feature",
    "flowstudio.ui.connections.feature",
    "flowstudio.ui.cluster.feature",
    "flowstudio.ui.plugins",
]


def install_features(window: "MainWindow") -> None:
    for module in FEATURES:
        import_module(module).install(window)
