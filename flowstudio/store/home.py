"""Where Flow Studio keeps its data."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    chosen = os.environ.get("FLOWSTUDIO_HOME")
    if chosen:
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_data_path("flowstudio", appauthor=False)
