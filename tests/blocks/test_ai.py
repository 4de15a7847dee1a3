import pytest

from flowstudio.engine.host import BlockError
from flowstudio.graph.issues import FlowValidationError
from tests.blocks.conftest import LosingJournal
from tests.servers import serving

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def model(content, reason="stop"):
    async def answer(request):
        await request.read()
        return {"choices": [{"message": {"content": content}, "finish_reason": reason}], "usage": {"n": 3}}

    return serving(answer)


def asking(site, **more):
    return {"url": f"{site.url}/v1/", "model": "m", "prompt": "Count {{ input }}", **more}


async def test_a_replay_does_not_ask_again(run_block):
    journal = LosingJournal()
    journal.restart()
    async with model("Three") as site:
        for _ in range(2):
            result = await run_block("ai.chat", asking(site), '"a"', run_id="run_1", journal=journal)
            assert result == {"text": "Three", "model": "m", "usage": {"n": 3}}
    (request,) = site.requests
    assert request.path == "/v1/chat/completions"
    assert (await request.json())["messages"] == [{"role": "user", "content": 'Count "a"'}]


@pytest.mark.parametrize("content", ['{"n": 3}', '<think>Hm.</think>\n```json\n{"n": 3}\n```\n'])
async def test_a_json_answer_is_parsed(run_block, content):
    async with model(content) as site:
        result = await run_block("ai.chat", asking(site, answer="json", json_schema=SCHEMA))
    assert result["json"] == {"n": 3}


@pytest.mark.parametrize(
    ("content", "reason", "message"),
    [
        ('{"n": "3"}', "stop", r"schema at \$.n"),
        ("Three", "stop", "not answer with JSON"),
        ("{", "length", "cut off"),
    ],
)
async def test_an_unusable_answer_fails_the_step(run_block, content, reason, message):
    async with model(content, reason) as site:
        with pytest.raises(BlockError, match=message):
            await run_block("ai.chat", asking(site, answer="json", json_schema=SCHEMA))


async def test_a_wrong_schema_is_refused_before_anything_is_paid_for(run_block):
    async with model("{}") as site:
        with pytest.raises(FlowValidationError, match="Schema is wrong"):
            await run_block("ai.chat", asking(site, answer="json", json_schema={"type": "thing"}))


async def test_a_schema_fetches_nothing(run_block):
    async with model("{}") as site:
        with pytest.raises(BlockError):
            await run_block("ai.chat", asking(site, answer="json", json_schema={"$ref": f"{site.url}/s"}))
    assert len(site.requests) == 1
