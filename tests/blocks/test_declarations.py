import subprocess
import sys
from importlib import resources

import pytest

from flowstudio.graph.catalog import CATALOG

BLOCKS = [block for block in CATALOG if block.run and block.run.__module__.startswith("flowstudio.")]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block.type)
def test_a_fresh_block_is_valid_and_presentable(block):
    for raw in ({}, block.starter):
        config = block.config.model_validate(raw)
        assert isinstance(block.summary(config), str)
        assert not list(block.check(config))
    assert block.description.endswith(".")
    assert resources.files("flowstudio_resources").joinpath("icons", f"{block.icon}.svg").is_file()
    assert block.family not in ("Files", "Tables") or "files" in block.access


def test_loading_the_catalog_imports_no_heavy_library():
    code = "import sys; from flowstudio.graph.catalog import CATALOG; list(CATALOG); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {
        "aiohttp",
        "charset_normalizer",
        "python_calamine",
        "send2trash",
        "xlsxwriter",
        "yaml",
    }
