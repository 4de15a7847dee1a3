"""The searchable list of blocks."""

from typing import Any

from PySide6.QtCore import QMimeData, QPoint, Qt, Signal
from PySide6.QtGui import QDrag
from PySide6.QtWidgets import QWidget

from flowstudio.graph.catalog import CATALOG, Block
from flowstudio.ui.canvas.block_search import search_blocks
from flowstudio.ui.canvas.mime import BLOCK_MIME
from flowstudio.ui.rows import Row, RowList
from flowstudio.ui.widgets import EmptyState, column, row, search_field
from flowstudio.ui.wording import unmarked


def _row(block: Block, detail: str = "") -> Row:
    return Row(
        block.type,
        block.title,
        unmarked(detail),
        block.icon,
        family=block.family,
        tip=unmarked(block.description),
    )


class _BlockList(RowList):
    dropped = Signal()

    def startDrag(self, actions: Qt.DropAction) -> None:
        index = self.currentIndex()
        payload = QMimeData()
        payload.setData(BLOCK_MIME, self.rows[index.row()].key.encode())
        drag = QDrag(self)
        drag.setMimeData(payload)
        area = self.visualRect(index)
        drag.setPixmap(self.viewport().grab(area))
        drag.setHotSpot(QPoint(area.width() // 2, area.height() // 2))
        if drag.exec(Qt.DropAction.CopyAction) == Qt.DropAction.CopyAction:
            self.dropped.emit()


class Palette(QWidget):
    block_chosen: "Signal[Any]" = Signal(object)  # its type

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("palette")
        self.setAccessibleName("Block palette")
        self.search = search_field("Search blocks")
        self.blocks = _BlockList("Blocks", headings=True)
        self.blocks.setDragEnabled(True)
        self.blocks.steer_from(self.search)
        self._nothing = EmptyState("search", "No block matches", "Try a word such as csv, mail or loop.")
        self.setLayout(column(row(self.search, margins=(1, 0)), self.blocks, self._nothing, gap=1))
        self.setFocusProxy(self.search)
        self.search.textChanged.connect(self._fill)
        self.blocks.chosen.connect(self.block_chosen)
        self.blocks.dropped.connect(self.search.clear)
        self._fill("")

    def _fill(self, query: str) -> None:
        if query.strip():
            self.blocks.set_rows([_row(block, block.description) for block in search_blocks(query)])
            self.blocks.select_first()
        else:
            families: dict[str, list[Row]] = {}
            for block in CATALOG:
                families.setdefault(block.family, [Row(None, block.family, heading=True)]).append(_row(block))
            self.blocks.set_rows([each for family in families.values() for each in family])
        self.blocks.setVisible(bool(self.blocks.rows))
        self._nothing.setVisible(not self.blocks.rows)
