"""What the window remembers between launches. It is kept apart from the database, which may be unusable."""

import contextlib
import json
from pathlib import Path
from typing import Any, TypeVar

from flowstudio.graph.files import write_atomically

T = TypeVar("T")


class Session:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "window.json"
        try:
            stored = json.loads(self._path.read_bytes())
        except (OSError, ValueError):
            stored = {}
        self._values: dict[str, Any] = stored if isinstance(stored, dict) else {}

    def get(self, name: str, default: T) -> T:
        value = self._values.get(name)
        return value if isinstance(value, type(default)) else default

    def set(self, name: str, value: object) -> None:
        self._values[name] = value

    @property
    def folder(self) -> str:
        """Where file dialogs start."""
        return self.get("folder", str(Path.home()))

    def remember_folder(self, folder: Path) -> None:
        self.set("folder", str(folder))

    def write(self) -> None:
        # A layout that is not remembered is no reason to trouble the user.
        with contextlib.suppress(OSError):
            write_atomically(self._path, json.dumps(dict(self._values), indent=2))
