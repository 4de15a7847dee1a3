"""The dialog that adds, changes and tests one connection. It never reads a stored secret."""

import asyncio
import functools
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field, create_model
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDialog, QLineEdit, QPushButton, QScrollArea, QWidget

from flowstudio.blocks.connection_kinds import KINDS
from flowstudio.service.connections import Listed, new_token
from flowstudio.store.errors import StoreError
from flowstudio.ui.connections.copying import show_new_token
from flowstudio.ui.connections.naming import free_name
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.inspector.controls import Dropdown
from flowstudio.ui.inspector.editor import note_label, set_note
from flowstudio.ui.inspector.form import ModelForm
from flowstudio.ui.inspector.style import form_sheet
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import IconLabel, column, finish_typing, plain_label, row, text_button

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

_WIDTH = 120 * SPACE
_VERDICT_HEIGHT = 12 * SPACE
_SHARED_SETTINGS = ("origin", "host", "username", "secret")


@functools.cache
def _form_model(kind: str, stored: bool) -> type[BaseModel]:
    secret = Field(
        "",
        title=KINDS[kind].secret_title,
        json_schema_extra={
            "format": "password",
            "placeholder": "Stored. Type here only to replace it." * stored,
        },
    )
    return create_model("ConnectionForm", __base__=KINDS[kind].settings, secret=(str, secret))


class ConnectionDialog(QDialog):
    """Opens at once. `existing` is changed; without it, one of `kinds` is added, perhaps for `server`."""

    def __init__(
        self,
        window: "MainWindow",
        existing: Listed | None = None,
        *,
        kinds: Sequence[str] = (),
        server: str = "",
        saved: Callable[[Listed], object] = lambda _: None,
        parent: QWidget | None = None,
    ) -> None:
        super().__init__(parent or window)
        self.setObjectName("connectionDialog")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Edit connection" if existing else "New connection")
        self.setStyleSheet(form_sheet())
        self._window, self._existing, self._saved = window, existing, saved
        self._connections = window.service.connections
        self._testing: asyncio.Task[None] | None = None
        self._typed: dict[str, Any] = dict(existing.settings) if existing else {"origin": server}
        self._generated = ""
        self._is_open = True
        self.form: ModelForm | None = None
        self.name = QLineEdit(existing.name if existing else "")
        self.name.setAccessibleName("Name")
        self.kind = Dropdown(self)
        self.kind.setAccessibleName("Kind")
        self.kind.offer(
            [(KINDS[kind].title, kind) for kind in ([existing.kind] if existing else kinds or KINDS)]
        )
        self.kind.setEnabled(self.kind.count() > 1)
        self._generate = self._button("Generate a token", self._make_token)
        self._kept = note_label(self._where_kept())
        self._mark, self.verdict = IconLabel("info"), note_label()
        self._test = self._button("Test", self._begin_test)
        self._save = self._button("Save", self._store, "primary")
        self._save.setDefault(True)
        self._lay_out()
        self.kind.currentIndexChanged.connect(self._show_kind)
        self._show_kind()
        self.name.setFocus()
        self.open()

    def done(self, result: int) -> None:
        self._is_open = False
        self._forget_verdict()
        super().done(result)

    def _button(self, text: str, clicked: Callable[[], object], role: str = "") -> QPushButton:
        button = text_button(text, clicked, role)
        button.setAutoDefault(False)
        return button

    def _lay_out(self) -> None:
        self._fields = column(
            column(plain_label("Name", "field"), self.name, gap=1),
            column(plain_label("Kind", "field"), self.kind, gap=1),
            self._kept,
            None,
            gap=3,
            margins=(6, 0),
        )
        page = QWidget()
        page.setLayout(self._fields)
        scroll = self._scroll = QScrollArea(widgetResizable=True)
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll.setWidget(page)
        self.verdict.setStyleSheet("font-size: 12px;")
        self.verdict.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        said = row(column(self._mark, None), self.verdict)
        said.setStretchFactor(self.verdict, 1)
        buttons = row(self._test, self._generate, None, self._button("Cancel", self.reject), self._save)
        title = row(plain_label(self.windowTitle(), "title"), margins=(6, 0))
        layout = column(title, scroll, column(said, buttons, gap=3, margins=(6, 0)), gap=3, margins=(0, 5))
        layout.setStretchFactor(scroll, 1)
        self.setLayout(layout)
        self.resize(_WIDTH, _WIDTH)

    def _fit(self) -> None:
        """As tall as its fields, with room for a verdict, if the screen allows."""
        wanted = self._fields.totalHeightForWidth(self.width()) + _VERDICT_HEIGHT
        height = self.height() - self._scroll.height() + wanted
        screen = self.screen().availableGeometry()
        self.resize(self.width(), min(height, screen.height() - _VERDICT_HEIGHT))
        self.move(self.x(), max(screen.top(), min(self.y(), screen.bottom() - self.frameGeometry().height())))

    def _where_kept(self) -> str:
        if self._existing:
            return self._connections.storage_note(self._existing)
        return "The secret goes into this computer's keychain, if it has one, and never into a flow."

    def _show_kind(self) -> None:
        kind = KINDS[self.kind.chosen]
        if self.form is not None:
            self._typed |= {key: value for key, value in self.form.data.items() if key in _SHARED_SETTINGS}
            self._fields.removeWidget(self.form)
            self.form.setParent(None)
            self.form.deleteLater()
        self.form = ModelForm(_form_model(self.kind.chosen, self._has_secret), self)
        self.form.set_value(
            {key: self._typed.get(key, value) for key, value in self.form.data.items()}, fresh=True
        )
        self.form.edited.connect(self._forget_verdict)
        self._fields.insertWidget(2, self.form)
        self.form.show()
        self.name.setPlaceholderText(
            "Empty means the server's name" if kind.settings.model_fields else kind.title
        )
        is_webhook = self.kind.chosen == "webhook"
        self._generate.setVisible(is_webhook)
        self._test.setVisible(not is_webhook)
        self._order_tabs()
        QTimer.singleShot(0, self, self._fit)
        self._forget_verdict()

    def _order_tabs(self) -> None:
        assert self.form is not None
        stops, widget = [], self.kind.nextInFocusChain()
        while widget is not None and widget is not self.kind:
            if self.form.isAncestorOf(widget) and widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
                stops.append(widget)
            widget = widget.nextInFocusChain()
        for first, second in pairwise([self.name, self.kind, *stops, self._test, self._generate]):
            QWidget.setTabOrder(first, second)

    @property
    def _has_secret(self) -> bool:
        return bool(self._existing and self._existing.secret_in)

    def _make_token(self) -> None:
        self._generated = new_token()
        assert self.form is not None
        self.form.set_value({"secret": self._generated})
        self._say("It is shown once, when you save.", "hint")

    def _read(self) -> tuple[dict[str, Any], str | None] | None:
        """The settings and the secret, which is None to keep the stored one. None if something is amiss."""
        assert self.form is not None
        finish_typing(self)
        kind, settings, secret = KINDS[self.kind.chosen], self.form.value(), self.form.data["secret"]
        if settings is None:
            self._say("Correct the fields that are marked.", "error")
            return None
        if not secret.strip() and kind.needs_secret and not self._has_secret:
            self._say(f"Fill in {kind.secret_title}.", "error")
            self.form.editor_at(("secret",)).focus()
            return None
        return settings.model_dump(exclude={"secret"}), secret or (None if self._existing else "")

    def _begin_test(self) -> None:
        if (filled := self._read()) is not None:
            self._forget_verdict()
            self._say("Signing in…", "hint")
            self._testing = spawn(self._run_test(*filled))

    async def _run_test(self, settings: dict[str, Any], secret: str | None) -> None:
        stored = self._existing.id if self._existing else ""
        verdict = await self._connections.test(
            stored, kind=self.kind.chosen, settings=settings, secret=secret
        )
        self._testing = None
        self._say(verdict.message, "preview" if verdict.ok else "error")

    def _forget_verdict(self) -> None:
        if self._testing is not None:
            self._testing.cancel()
            self._testing = None
        self._say("", "hint")

    def _say(self, text: str, tone: str) -> None:
        marks = {"preview": ("circle-check", "success"), "error": ("circle-alert", "error")}
        self._mark.set_icon(*marks.get(tone, ("info", "text_muted")))
        set_note(self.verdict, text, tone)
        for widget in (self._mark, self.verdict):
            widget.setVisible(bool(text))

    def _store(self) -> None:
        if (filled := self._read()) is None:
            return
        (settings, secret), kind, name = filled, self.kind.chosen, self.name.text().strip()
        window, connections, saved = self._window, self._connections, self._saved
        stored, token = self._existing.id if self._existing else None, self._generated
        server = str(settings.get("origin") or settings.get("host") or KINDS[kind].title).rpartition("//")[2]

        def save(_: object) -> Listed:
            return connections.save(name or free_name(connections, server), kind, settings, secret, stored)

        # The dialog may have been closed while the keychain asked to be unlocked.
        def done(listed: Listed) -> None:
            if self._is_open:
                self.accept()
            saved(listed)
            if token and token == secret:
                show_new_token(window, token, connections.storage_note(listed))
            else:
                window.toast(f"Saved “{listed.name}”. {connections.storage_note(listed)}", tone="success")

        def failed(error: StoreError) -> None:
            if self._is_open:
                self._save.setEnabled(True)
                self._say(str(error), "error")
            else:
                window.report_store_error(error)

        self._save.setEnabled(False)
        window.library.write(save, done, failed)
