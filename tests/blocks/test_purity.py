"""A pure block is not journaled, so a replay runs it again: it must be a function of its config alone."""

import json
import os
import subprocess
import sys

from flowstudio.graph.catalog import CATALOG

ROWS = [{"k": name, "n": at / 10} for at, name in enumerate("éZbaZdcb")]
LIST = {"items": "input"}
SAMPLES = {
    "fail": {"message": "{{ input }}"},
    "list.filter": LIST | {"where": "item.n > 0.2"},
    "list.map": LIST | {"fields": [{"name": "n", "value": "index"}]},
    "list.sort": LIST | {"by": [{"field": "k"}]},
    "list.limit": LIST | {"count": 2},
    "list.unique": LIST | {"by": ["k"]},
    "list.batch": LIST | {"size": 3},
    "list.group": LIST | {"by": "k"},
    "list.summarize": LIST | {"by": ["k"], "totals": [{"field": "n"}, {"operation": "count_distinct"}]},
    "list.join": LIST | {"other": "input", "key": "k", "several": "all"},
    "text.template": {"text": "{{ input }}"},
    "text.hash": {"text": "{{ input }}"},
    "json.parse": {"text": "{{ input }}"},
    "json.write": {"value": "input"},
    "yaml.parse": {"text": "at: 2026-01-01 10:00:00\nrows: {{ input }}"},
    "yaml.write": {"value": "input"},
    "xml.parse": {"text": "<a x='1' y='2'><b>1</b><c/><b>2</b></a>"},
    "xml.write": {"value": "input"},
    "html.extract": {"html": "'<p>a</p><p>b</p>'", "each": "p", "fields": [{"name": "text"}]},
}

# Each block runs twice. The first run may load libraries; the second is watched.
WITNESS = """
import asyncio, copy, json, pathlib, sys, threading, types
from flowstudio.engine.host import BlockError
from flowstudio.engine.resolve import FOLDER, CompiledConfig, compile_request
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.values import with_fields

samples, rows = json.load(sys.stdin)
OUTSIDE = {"time", "time_ns", "monotonic", "localtime", "now", "today", "astimezone", "random", "getrandbits",
           "urandom", "stat", "getcwd", "getpid"}
touched = []
sys.addaudithook(lambda event, _: event.startswith(("open", "os.", "socket.", "subprocess."))
                 and touched.append(event))

def watch(frame, event, function):
    if event == "c_call" and function.__name__ in OUTSIDE:
        touched.append(function.__name__)

def run(block, config):
    try:
        # Without a host, a run id or `once`, a block that reaches for one fails.
        return block.run(config, types.SimpleNamespace(signal=threading.Event()))
    except BlockError as error:
        return {"failed": str(error)}

report = {}
for name, sample in samples.items():
    block = CATALOG[name]
    written = block.config.model_validate(sample)
    request_of = compile_request(written)
    fields = CompiledConfig(written).resolve({"input": rows, FOLDER: None})
    config = with_fields(written, fields)
    before = copy.deepcopy(request_of(fields))
    first = run(block, config)
    touched.clear()
    sys.setprofile(watch)
    second = run(block, config)
    sys.setprofile(None)
    report[name] = {"result": first, "repeats": first == second, "touched": touched[:],
                    "mutates": request_of(fields) != before}
print(json.dumps(report))
"""


def witness(samples, **environment):
    done = subprocess.run(
        [sys.executable, "-c", WITNESS],
        input=json.dumps([samples, ROWS]),
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return done.stdout


def test_every_pure_block_gives_one_result_anywhere_and_touches_nothing():
    built_in = [block for block in CATALOG if block.run and block.run.__module__.startswith("flowstudio.")]
    samples = {block.type: SAMPLES[block.type] for block in built_in if block.pure}
    here = witness(samples, TZ="Pacific/Auckland", PYTHONHASHSEED="1", LC_ALL="C")
    assert here == witness(samples, TZ="America/Lima", PYTHONHASHSEED="2", LC_ALL="C.UTF-8")
    for name, seen in json.loads(here).items():
        assert (name, seen["repeats"], seen["touched"], seen["mutates"]) == (name, True, [], False)
        assert seen["result"] and (name == "fail" or "failed" not in seen["result"]), name


def test_the_clock_and_the_zone_would_be_noticed():
    report = json.loads(witness({"date.now": {}, "date.format": {"date": "2026-01-01"}}))
    assert all(seen["touched"] for seen in report.values())
