import pytest

from flowstudio.blocks.limits import MAX_CELLS, MAX_ITEMS
from flowstudio.engine.host import BlockError

LINKS = [{"name": "links", "selector": "a", "attribute": "href", "all": True}]


@pytest.mark.parametrize(
    ("form", "piece", "count", "limit"),
    [("json", "{},", MAX_CELLS, "5,000,000 values"), ("lines", "1\n", MAX_ITEMS, "1,000,000 lines")],
)
async def test_a_small_file_of_too_many_values_is_refused(run_block, tmp_path, form, piece, count, limit):
    (tmp_path / "many").write_text(f"[{piece * (count + 1)}1]")
    with pytest.raises(BlockError, match=limit):
        await run_block("file.read", {"path": "many", "format": form})


async def test_a_page_that_nests_without_end_is_refused_and_a_long_one_is_read(run_block):
    config = {"html": "input", "fields": LINKS}
    with pytest.raises(BlockError, match="10,000 levels"):
        await run_block("html.extract", config, "<div></span>" * 200_000)
    page = '<li><p><img src=x><div><svg><path d="m"/></svg></DIV>' * 11_000 + '<a href="http://[">'
    assert await run_block("html.extract", {**config, "base_url": "https://shop.test"}, page) == {
        "links": ["http://["]
    }
