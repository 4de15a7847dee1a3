"""A nightly mail holds only what is new, through both clock changes, days of sleep and a failed send."""

import asyncio
import json
from importlib import resources

import pytest
from aiohttp import web

from flowstudio.graph.reading import read_graph
from flowstudio.service.service import Service
from tests.servers import mail_server, serving
from tests.service.support import Clock, ms, publish, until


class Digest:
    def __init__(self, service, clock):
        self.service = service
        self.clock = clock
        self.articles = ["First & foremost"]
        self.price = "19,90 €"

    def answer(self, request):
        if request.path == "/prices":
            product = f"<li class=product><b class=name>Kettle</b> <i class=price>{self.price}</i>"
            return web.Response(text=f"<ul>{product}</ul>", content_type="text/html")
        items = "".join(
            f"<item><title>{title.replace('&', '&amp;')}</title><link>https://example.com/{n}</link></item>"
            for n, title in enumerate(self.articles)
        )
        return web.Response(text=f"<rss><channel>{items}</channel></rss>", content_type="application/rss+xml")

    async def publish(self, now):
        self.clock.set(now)
        example = resources.files("flowstudio_resources") / "examples/14-morning-digest/flow.json"
        flow = json.loads(example.read_text("utf-8"))
        configs = {node["id"]: node["config"] for node in flow["nodes"]}
        configs["feed"]["url"] = f"{self.site.url}/feed"
        configs["page"]["url"] = f"{self.site.url}/prices"
        server = self.service.connections.save("Mail", "smtp", self.box.settings)
        configs["mail"] |= {"connection": server.id, "to": "me@example.com"}
        await self.service.start()
        await publish(self.service, "Digest", read_graph(flow))

    async def at(self, now, runs):
        """Moves the clock, waits until `runs` runs have ended in all, and gives the lines of new mail."""
        self.clock.set(now, self.service)
        await until(lambda: self.service.runs.count(status=["completed", "failed"]) >= runs)
        await asyncio.sleep(0.1)  # time for a run too many to show
        assert self.service.runs.count() == runs
        mails, self.box.mails = self.box.mails, []
        return [
            [line for line in mail.get_content().splitlines() if line and "//" not in line] for mail in mails
        ]

    def scheduled(self):
        runs = self.service.runs
        return [runs.start_of(row.id).input["scheduled_at"] for row in runs.list()[::-1]]


@pytest.fixture
async def digest(home, monkeypatch):
    digest = Digest(Service(home), Clock(monkeypatch))
    async with serving(digest.answer) as digest.site, mail_server() as digest.box:
        yield digest
        await digest.service.stop()


async def test_the_night_without_a_half_past_two_still_has_one_digest(digest):
    await digest.publish("2031-03-28T12:00+01:00")
    assert await digest.at("2031-03-29T02:30:01+01:00", runs=1) == [["First & foremost", "Kettle: 19,90 €"]]

    digest.articles.append("Spring")
    assert await digest.at("2031-03-30T01:59+01:00", runs=1) == []
    assert await digest.at("2031-03-30T03:31+02:00", runs=2) == [["Spring"]]
    assert await digest.at("2031-03-31T02:30:01+02:00", runs=3) == []  # nothing new, so no mail


async def test_the_night_with_two_half_past_twos_has_one_digest(digest):
    await digest.publish("2031-10-25T12:00+02:00")
    assert len(await digest.at("2031-10-26T02:30:01+02:00", runs=1)) == 1

    digest.price = "17,50 €"
    assert await digest.at("2031-10-26T02:30:01+01:00", runs=1) == []
    assert await digest.at("2031-10-27T02:30:01+01:00", runs=2) == [["Kettle: 17,50 €"]]
    assert digest.scheduled() == [ms("2031-10-26T02:30+02:00"), ms("2031-10-27T02:30+01:00")]


async def test_three_days_of_sleep_give_one_mail_and_a_failed_send_loses_nothing(digest):
    await digest.publish("2031-06-01T12:00+02:00")
    assert len(await digest.at("2031-06-02T02:30:01+02:00", runs=1)) == 1

    digest.articles += ["Tuesday", "Wednesday", "Thursday"]
    assert await digest.at("2031-06-05T09:00+02:00", runs=2) == [["Tuesday", "Wednesday", "Thursday"]]

    digest.articles.append("Friday")
    digest.box.refusing = True
    assert await digest.at("2031-06-06T02:30:01+02:00", runs=3) == []
    assert "451" in digest.service.runs.list(status="failed")[0].message

    digest.articles.append("Saturday")
    digest.box.refusing = False
    assert await digest.at("2031-06-07T02:30:01+02:00", runs=4) == [["Friday", "Saturday"]]
