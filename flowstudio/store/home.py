"""Where Flow Studio keeps its data."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    chosen = os.environ.get("FLOWSTUDIO_HOME")
    if chosen:
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_data_path("flowstudio", appauthor=False)


def own_folder(home: Path, flow_id: str) -> Path:
    """Where the files of a saved flow are, unless it names another folder."""
    return home / "files" / flow_id
