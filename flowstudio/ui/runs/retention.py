"""Asks how long past runs are kept."""

import asyncio
import math
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFormLayout, QSpinBox, QWidget

from flowstudio.store.retention import Retention, policy, prune, set_policy
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import ask
from flowstudio.ui.wording import counted

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

_FIELDS = {
    "days": ("For at most", " days", 36_500),
    "runs": ("No more than", " runs", 100_000_000),
    "megabytes": ("In at most", " MB", 10_000_000),
}


def ask_retention(window: "MainWindow") -> None:
    limits = policy(window.service.db)
    body = QWidget()
    form = QFormLayout(body)
    form.setContentsMargins(0, 0, 0, 0)
    form.setSpacing(2 * SPACE)
    fields: dict[str, QSpinBox] = {}
    for name, (caption, unit, most) in _FIELDS.items():
        field = fields[name] = QSpinBox(minimum=1, maximum=most, suffix=unit)
        field.setObjectName(name)
        field.setGroupSeparatorShown(True)
        field.setValue(min(math.ceil(getattr(limits, name)), most))
        form.addRow(caption, field)
    body.setFocusProxy(fields["days"])

    def save() -> None:
        spawn(_apply(window, Retention(**{name: field.value() for name, field in fields.items()})))

    text = (
        "The oldest runs are deleted for good as soon as one of these limits is reached."
        " A run that has not ended is always kept."
    )
    ask(window, "Keep past runs", text, {"Save": save, "Cancel": None}, body=body)


async def _apply(window: "MainWindow", limits: Retention) -> None:
    db = window.service.db
    await asyncio.to_thread(set_policy, db, limits)
    removed = await asyncio.to_thread(prune, db)
    window.toast(f"Saved. Deleted {counted(removed, 'old run')}." if removed else "Saved.", tone="success")
