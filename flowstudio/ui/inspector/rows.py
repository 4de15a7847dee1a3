"""What the editors of lists and of mappings share."""

from typing import Any

from flowstudio.ui.inspector.controls import link_button
from flowstudio.ui.inspector.editor import Editor, Factory, Owner
from flowstudio.ui.inspector.scalars import JsonEditor, Key
from flowstudio.ui.inspector.slots import Slot
from flowstudio.ui.widgets import column, row

# Each row costs widgets, so a longer value is edited as JSON, or selecting its node would stall the window.
MAX_ROWS = 40


class RowsEditor(Editor):
    def __init__(self, owner: Owner, key: Key, slot: Slot, factory: Factory) -> None:
        super().__init__(owner, key, slot)
        self.factory = factory
        self.rows = column(gap=1)
        self.add_button = link_button("plus", "Add", self.add)
        self.add_button.setAccessibleName(f"Add to {slot.title}")
        self.as_json: JsonEditor | None = None
        self.body.addLayout(self.rows)
        self.body.addLayout(row(self.add_button, None))

    def add(self) -> None:
        raise NotImplementedError

    def row_editors(self) -> list[Editor]:
        raise NotImplementedError

    def display_rows(self, value: Any) -> None:
        raise NotImplementedError

    def accept_row(self, child: Editor, value: Any, origin: Editor) -> None:
        raise NotImplementedError

    def parts(self) -> list[Editor]:
        return [self.as_json] if self.as_json else self.row_editors()

    def display(self, value: Any) -> None:
        too_long = len(value or ()) > max(MAX_ROWS, self.rows.count() + 1)
        self.display_rows(None if too_long else value)
        self.add_button.setVisible(not too_long)
        if too_long:
            if self.as_json is None:
                self.as_json = JsonEditor(self, None, self.slot)
                self.body.insertWidget(0, self.as_json)
                self.as_json.show()
                self.reshaped()
            self.as_json.load(value)
        elif self.as_json is not None:
            self.discard(self.as_json)
            self.as_json = None

    def accept(self, child: Editor, value: Any, origin: Editor) -> None:
        if child is self.as_json:
            self.propose(value, origin)
        else:
            self.accept_row(child, value, origin)

    def take_name(self) -> None:
        super().take_name()
        self.add_button.setObjectName(f"{self.objectName()}#add")
        if self.as_json:
            self.setObjectName("")

    def focus(self) -> None:
        if self.parts():
            super().focus()
        else:
            self.add_button.setFocus()
