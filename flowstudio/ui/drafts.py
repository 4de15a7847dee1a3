"""Keeps each tab's unsaved work in the store, and offers back what a dead process left there."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from flowstudio.store.errors import StoreError
from flowstudio.store.flows import Draft
from flowstudio.ui.tabs import Tab
from flowstudio.ui.wording import counted, when

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

# Counted from the first edit, not the last, so that steady typing is stored too.
_DELAY_MS = 400
_RETRY_MS = 3000


class Drafts(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self._due: set[Tab] = set()
        self._stored: set[str] = set()
        self._writing = 0
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._store_due)

    def watch(self, tab: Tab) -> None:
        tab.edited.connect(lambda: self._note(tab, _DELAY_MS))
        tab.saved.connect(lambda: self._store(tab))
        tab.closed.connect(lambda: self.drop(tab))

    def flush(self) -> None:
        for tab in list(self._due):
            self._store(tab)

    def drop(self, tab: Tab) -> None:
        self._due.discard(tab)
        if tab.draft_id in self._stored:
            self._stored.remove(tab.draft_id)
            self._discard(tab.draft_id)

    def offer_orphans(self) -> None:
        window = self._window
        drafts: list[Draft] = window.library.read(lambda flows: flows.orphaned_drafts(), [])
        if not drafts:
            return

        def restore() -> None:
            window.notices.withdraw("orphans")
            for draft in reversed(drafts):
                self._stored.add(draft.id)
                self._store(window.opener.draft(draft))

        def discard() -> None:
            window.notices.withdraw("orphans")
            for draft in drafts:
                self._discard(draft.id)
            window.toast("The recovered work was discarded.", ("Undo", restore))

        others = f" and {counted(len(drafts) - 1, 'other flow')}" if len(drafts) > 1 else ""
        text = f"Unsaved work on “{drafts[0].title}”{others} was recovered from {when(drafts[0].updated_at)}."
        window.notices.post("orphans", text, "info", {"Restore": restore, "Discard": discard})

    def _note(self, tab: Tab, delay: int) -> None:
        if tab.is_open:
            self._due.add(tab)
            if not self._timer.isActive():
                self._timer.start(delay)

    def _store_due(self) -> None:
        if self._writing:  # a slow or locked disk must not pile up drafts that are already out of date
            self._timer.start(_DELAY_MS)
        else:
            self.flush()

    def _store(self, tab: Tab) -> None:
        if not tab.unsaved:
            self.drop(tab)
            return
        self._due.discard(tab)
        if not self._window.library.available:
            self._due.add(tab)
            return
        draft = (tab.draft_id, tab.flow_id, tab.draft(), tab.revision, tab.name, tab.file)

        def done(_: None) -> None:
            self._writing -= 1
            self._window.notices.withdraw("drafts")

        def failed(error: StoreError) -> None:
            self._writing -= 1
            self._note(tab, _RETRY_MS)
            text = f"Your edits are only in this window. {error} You can go on editing, and export them."
            self._window.notices.post("drafts", text, "error", {"Export…": self._window.export})

        self._writing += 1
        self._stored.add(tab.draft_id)
        self._window.library.write(lambda flows: flows.put_draft(*draft), done, failed)

    def _discard(self, draft_id: str) -> None:
        # If this fails, the draft is offered once more, which loses nothing.
        self._window.library.write(lambda flows: flows.drop_draft(draft_id), failed=lambda _: None)
