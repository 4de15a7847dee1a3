"""What continuing a run will reuse, and what it will run first."""

import asyncio
from collections.abc import Awaitable, Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QCheckBox, QScrollArea, QWidget

from flowstudio.graph.fields import is_unfilled
from flowstudio.service.debug.continuing import Preview
from flowstudio.service.debug.locating import Directory, causes
from flowstudio.ui.data.values import brief
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.debug.words import items_text
from flowstudio.ui.rows import Row, RowList
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import column, plain_caption, plain_label, row
from flowstudio.ui.wording import counted


def _filled(request: object) -> object:
    if not isinstance(request, dict):
        return request
    return {key: value for key, value in request.items() if key != "connection" and not is_unfilled(value)}


class ContinuePreview(QWidget):
    def __init__(
        self, preview: Preview, directory: Directory, foresee: Callable[[list[str]], Awaitable[Preview]]
    ) -> None:
        """`foresee` gives the preview for when the nodes named run again."""
        super().__init__()
        self.setObjectName("continuePreview")
        self.setMinimumWidth(140 * SPACE)
        self._directory = directory
        self._foresee = foresee
        self._foreseeing: asyncio.Task[None] | None = None
        self.reused: dict[str, QCheckBox] = {}
        boxes = column(margins=(2, 0))
        for node_id, count in preview.reused.items():
            box = self.reused[node_id] = QCheckBox(plain_caption(directory.title(node_id)[:60]), checked=True)
            box.toggled.connect(self._look_again)
            boxes.addLayout(row(box, None, plain_label(counted(count, "result"), "muted")))
        page = QWidget()
        page.setLayout(boxes)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setWidget(page)
        scroll.setFixedHeight(min(page.sizeHint().height(), 45 * SPACE))
        self.next_steps = RowList("What runs next", headings=True)
        self.next_steps.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.next_steps.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.next_steps.setFixedHeight((21 if len(preview.next_steps) < 2 else 40) * SPACE)
        layout = column()
        if self.reused:
            layout.addWidget(plain_label("Reused. Untick a node to run it again.", "section"))
            layout.addWidget(scroll)
            layout.addSpacing(2 * SPACE)
        layout.addLayout(column(plain_label("Runs next", "section"), self.next_steps, gap=1))
        self.setLayout(layout)
        self._show(preview)

    @property
    def reruns(self) -> list[str]:
        return [node_id for node_id, box in self.reused.items() if not box.isChecked()]

    def _look_again(self) -> None:
        async def look(reruns: list[str]) -> None:
            self._show(await self._foresee(reruns))

        if self._foreseeing:
            self._foreseeing.cancel()
        task = self._foreseeing = spawn(look(self.reruns))
        self.destroyed.connect(lambda: task.cancel())

    def _show(self, preview: Preview) -> None:
        title, rows = self._directory.title, []
        for step in preview.next_steps:
            items = items_text(self._directory, step.node_id, step.iterations)
            words = f"{title(step.node_id)}, on {items}" if items else title(step.node_id)
            request = brief(_filled(step.request), 600)
            icon, tone, tag = (
                ("triangle-alert", "warning", "asks first") if step.repeat else ("play", "accent", "")
            )
            rows.append(Row(step.node_id, words, request, icon, tone, tag=tag, tag_tone=tone, tip=request))
        for node_id, error in causes(preview.error) if preview.error else ():
            words = f"It would fail at “{title(node_id)}”" if node_id else "It would fail"
            rows.append(Row(node_id, words, error.message, "circle-x", "error", tip=error.message[:2000]))
        if preview.next_steps:
            later = f", which may reuse {counted(preview.unreached, 'more result')}"
            rows.append(
                Row("", "Then the rest of the flow" + later * bool(preview.unreached), icon="ellipsis")
            )
        self.next_steps.set_rows(rows or [Row("", "Nothing with an effect. The run completes.", icon="flag")])
