import pytest
from aiohttp import web

from flowstudio.engine.host import BlockError
from tests.servers import serving

PAGE = """<ul><li><a href="/k">Ket<b>tle</b>&nbsp;&amp; lid</a><p>one<br>two<script>x()</script></p>
<li><a href="t">Toaster</a></ul>"""

RSS = """<?xml version="1.0" encoding="ISO-8859-1"?><rss xmlns:m="urn:m"><channel><title>News</title><item>
<m:title>other</m:title><title>Zoë &lt;3</title><link>https://example.com/1</link><guid>a</guid>
<pubDate>Tue, 07 Jan 2031 10:00:00 +0100</pubDate><description>&lt;p>Hi&lt;/p>&lt;p>there&lt;/p></description>
</item></channel></rss>""".encode("latin-1")
ATOM = """\ufeff<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title><entry><title>Zoë &lt;3</title>
<link rel="edit" href="/e"/><link href="https://example.com/1"/><id>a</id><updated>2031-01-07T09:00:00Z</updated>
<summary type="html">Hi&lt;br>there</summary></entry></feed>""".encode()


async def test_each_match_becomes_an_item(run_block):
    fields = [
        {"name": "name", "selector": "a"},
        {"name": "link", "selector": "a", "attribute": "href"},
        {"name": "notes", "selector": "p", "all": True},
    ]
    config = {"html": "input", "each": "li", "fields": fields, "base_url": "https://example.com/shop/"}
    assert await run_block("html.extract", config, PAGE) == [
        {"name": "Kettle & lid", "link": "https://example.com/k", "notes": ["one two"]},
        {"name": "Toaster", "link": "https://example.com/shop/t", "notes": []},
    ]


@pytest.mark.parametrize(("selector", "message"), [(".gone", "Nothing on the page"), ("a[", "not a CSS")])
async def test_a_selector_that_cannot_match_is_named(run_block, selector, message):
    with pytest.raises(BlockError, match=message):
        await run_block(
            "html.extract", {"html": "input", "fields": [{"name": "x", "selector": selector}]}, PAGE
        )


@pytest.mark.parametrize("feed", [RSS, ATOM], ids=["rss", "atom"])
async def test_rss_and_atom_give_the_same_items(run_block, feed):
    async with serving(lambda request: web.Response(body=feed)) as site:
        result = await run_block("feed.read", {"url": site.url})
    assert result["title"] == "News"
    assert [{key: value for key, value in item.items() if key != "content"} for item in result["items"]] == [
        {
            "id": "a",
            "title": "Zoë <3",
            "link": "https://example.com/1",
            "published": "2031-01-07T09:00:00+00:00",
            "author": "",
            "summary": "Hi there",
        }
    ]


@pytest.mark.parametrize("body", [b"<html/>", b"{}", b"", b'<!DOCTYPE r [<!ENTITY a "b">]><rss>&a;</rss>'])
async def test_what_is_no_feed_is_refused(run_block, body):
    async with serving(lambda request: web.Response(body=body)) as site:
        with pytest.raises(BlockError, match="not an RSS or Atom feed"):
            await run_block("feed.read", {"url": site.url})
