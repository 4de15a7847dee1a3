"""Users' own blocks, from installed packages and from the blocks folder. The library loads neither."""

import functools
import importlib.util
import logging
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from flowstudio.graph.catalog import CATALOG
from flowstudio.store.home import data_folder

log = logging.getLogger(__name__)

ENTRY_POINT_GROUP = "flowstudio.blocks"

_problems: list[str] = []


def blocks_folder() -> Path:
    return data_folder() / "blocks"


@functools.cache
def enable_plugins() -> None:
    """They load only once a block that is not built in, or the whole catalog, is asked for."""
    CATALOG.load_later(_load_plugins)


def plugin_problems() -> list[str]:
    """Why each broken plugin did not load."""
    iter(CATALOG)
    return list(_problems)


def _load_plugins() -> None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        _load(entry.name, entry.load)
    for path in sorted(blocks_folder().glob("[!_.]*.py")):
        _load(path.name, functools.partial(_import_file, path))


def _import_file(path: Path) -> None:
    spec = importlib.util.spec_from_file_location(f"flowstudio_user_blocks_{path.stem}", path)
    assert spec and spec.loader
    # pydantic looks the module up to resolve annotations.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def _load(name: str, load: Callable[[], object]) -> None:
    before = {block.type for block in CATALOG}
    try:
        load()
    except (Exception, SystemExit) as error:
        for block in CATALOG:
            if block.type not in before:
                CATALOG.unregister(block.type)
        lines = [
            frame.lineno
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename.endswith(name)
        ]
        where = f", line {lines[-1]}" if lines else ""
        _problems.append(f"The blocks in {name}{where} could not be loaded. {type(error).__name__}: {error}")
        log.warning("%s", _problems[-1])
