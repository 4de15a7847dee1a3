"""A cluster is chosen as a connection to its database, so its password is kept like any other."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from flowstudio.service.connections import Connections, Listed
from flowstudio.ui.connections.editor import ConnectionDialog
from flowstudio.ui.inspector.controls import Dropdown
from flowstudio.ui.widgets import icon_button, row

if TYPE_CHECKING:
    from flowstudio.cluster.cluster import Cluster
    from flowstudio.ui.window import MainWindow


def connect(connections: Connections, connection_id: str, *, create: bool = False) -> "Cluster":
    """Call it on a thread. Raises StoreError, also if the extra is not installed."""
    from flowstudio.cluster.address import find_address
    from flowstudio.cluster.cluster import Cluster

    return Cluster.connect(find_address(connection_id, connections), create=create)


class ClusterChoice(QWidget):
    changed = Signal()

    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self._window = window
        self.dropdown = Dropdown(self)
        self.dropdown.setAccessibleName("The cluster's database")
        add = icon_button("plus", "Add a cluster's database")
        add.clicked.connect(self.add)
        layout = row(self.dropdown, add, gap=1)
        layout.setStretchFactor(self.dropdown, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.dropdown)
        self._offer()
        self.dropdown.currentIndexChanged.connect(self.changed)
        window.library.changed.connect(self._hear)

    @property
    def connection_id(self) -> str | None:
        chosen: str | None = self.dropdown.chosen
        return chosen

    def add(self) -> None:
        ConnectionDialog(self._window, kinds=("database",))

    def remember(self) -> None:
        self._window.session.set("cluster", self.connection_id)

    def _hear(self, topics: set[str]) -> None:
        if "connections" in topics:
            before = self.connection_id
            self._offer()
            if self.connection_id != before:
                self.changed.emit()

    def _offer(self) -> None:
        window, dropdown = self._window, self.dropdown
        every: list[Listed] = window.library.read(lambda _: window.service.connections.list(), [])
        names = {each.id: each.name for each in every if each.kind == "database"}
        added = [each for each in names if each not in dropdown.values] if dropdown.values else []
        wanted = (*added, dropdown.values and dropdown.chosen, window.session.get("cluster", None), *names)
        dropdown.offer([(name, each) for each, name in names.items()] or [("No database yet", None)])
        dropdown.choose(next((each for each in wanted if each and each in names), None))
        dropdown.setEnabled(bool(names))
