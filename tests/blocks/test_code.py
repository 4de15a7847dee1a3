import json
import subprocess
import sys

import psutil
import pytest

from flowstudio.blocks.code import CHILD_ARGUMENT, GUARD_ARGUMENT, processes
from flowstudio.engine.host import BlockError
from flowstudio.graph.issues import FlowValidationError
from flowstudio.graph.reading import graph_text
from tests.blocks.conftest import one_block
from tests.servers import ConnectedHost
from tests.service.support import until

FAMILY = """import os, pathlib, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"], start_new_session=True)
pathlib.Path("pids").write_text(f"{os.getpid()} {child.pid} ")
time.sleep(99)"""


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_code_gets_its_input_returns_a_result_and_logs_what_it_prints(run_block, tmp_path):
    code = """from math import *
count = 0
def add():
    global count
    count += 1
add()
print("Zoë")
return {"id": input + count, "floor": floor(2.5)}"""
    host = ConnectedHost(tmp_path)
    result = await run_block("code.python", {"input": "input", "code": code}, 9007199254740993001, host=host)
    assert result == {"id": 9007199254740993002, "floor": 2}
    assert host.logged == ["Zoë"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def f():\n    return {}['a']\n\nf()", r"Line 2: KeyError: 'a'\n  line 4: f\(\)\n  line 2: return"),
        ("return {1}", "not JSON data: it holds a set"),
        ("import os\nos._exit(3)", "exit code 3"),
        ("while True: print('x' * 999999)", "limit of 64 MB"),
    ],
)
async def test_failing_code_says_where_and_why(run_block, tmp_path, code, message):
    with pytest.raises(BlockError, match=message):
        await run_block("code.python", {"code": code}, host=ConnectedHost(tmp_path))


async def test_a_syntax_error_is_found_before_the_run(run_block):
    with pytest.raises(FlowValidationError, match="Line 2 of the code"):
        await run_block("code.python", {"code": "a = 1\nb = ("})


@pytest.mark.parametrize("block", ["code.python", "command"])
async def test_cancel_ends_the_process_tree(start_block, tmp_path, block):
    config = (
        {"code": FAMILY}
        if block == "code.python"
        else {"program": sys.executable, "arguments": ["-c", FAMILY]}
    )
    run = start_block(block, config)
    pids = await until(lambda: (tmp_path / "pids").exists() and (tmp_path / "pids").read_text().split())
    run.cancel()
    assert (await run.get_result()).status == "cancelled"
    await until(lambda: not any(is_alive(int(pid)) for pid in pids))


async def test_endless_code_is_ended_without_a_timeout_of_its_own(run_block, monkeypatch):
    monkeypatch.setattr(processes, "DEFAULT_SECONDS", 0.2)
    with pytest.raises(BlockError, match="ended after 200 ms"):
        await run_block("code.python", {"code": "while True: pass"})


async def test_a_child_inherits_no_secret(run_block, monkeypatch):
    for name in ("FLOWSTUDIO_SECRET_A", "FLOWSTUDIO_CONNECTION_A", "SHOP_API_KEY", "PGPASSWORD", "PLAIN"):
        monkeypatch.setenv(name, "marker")
    monkeypatch.setenv("FLOWSTUDIO_DATABASE", "postgresql://u:marker@db/x")
    code = "import os\nreturn [name for name, value in os.environ.items() if 'marker' in value]"
    assert await run_block("code.python", {"code": code}) == ["PLAIN"]


def test_the_program_itself_can_stand_in_for_an_interpreter():
    job = json.dumps({"code": "return input + 1", "input": 1})
    command = [sys.executable, "-m", "flowstudio", CHILD_ARGUMENT]
    assert json.loads(subprocess.run(command, input=job, capture_output=True, text=True).stdout) == {
        "value": 2
    }


async def test_an_argument_stays_one_argument(run_block):
    script = "import json, sys; print(json.dumps([sys.argv[1:], sys.stdin.read()]))"
    config = {"program": sys.executable, "arguments": ["-c", script, "{{ input }}", ""], "stdin": "in"}
    result = await run_block("command", config, 'a "b"; echo $HOME *')
    assert json.loads(result["stdout"]) == [['a "b"; echo $HOME *', ""], "in"]


async def test_a_failing_command_says_why(run_block):
    config = {"program": sys.executable, "arguments": ["-c", "raise SystemExit('no luck')"]}
    with pytest.raises(BlockError, match=r"exit code 1\. no luck"):
        await run_block("command", config)
    assert (await run_block("command", {**config, "fail_on_exit_code": False}))["exit_code"] == 1
    with pytest.raises(BlockError, match="Put each argument under Arguments"):
        await run_block("command", {"program": "git status"})


@pytest.mark.parametrize("block", ["code.python", "command"])
async def test_no_process_outlives_a_killed_program(tmp_path, block):
    # The sum keeps the interpreter lock, so no thread within that process could end it.
    code = FAMILY.removesuffix("time.sleep(99)") + "sum(range(10**10))"
    config = (
        {"code": code} if block == "code.python" else {"program": sys.executable, "arguments": ["-c", code]}
    )
    (tmp_path / "flow.json").write_text(graph_text(one_block(block, config)))
    with subprocess.Popen([sys.executable, "-m", "flowstudio", "run", tmp_path / "flow.json"]) as program:
        try:
            await until(lambda: (tmp_path / "pids").exists() and (tmp_path / "pids").read_text())
            family = psutil.Process(program.pid).children(recursive=True)
        finally:
            program.kill()
    assert len(family) >= 3  # with the guard
    await until(lambda: not any(is_alive(member.pid) for member in family))


def test_the_guard_ends_only_what_is_still_running_when_its_pipe_closes():
    idle = [sys.executable, "-c", "input()"]
    with (
        subprocess.Popen(idle, stdin=subprocess.PIPE) as finished,
        subprocess.Popen(idle, stdin=subprocess.PIPE) as running,
    ):
        lines = f"{finished.pid} {running.pid}\n{running.pid}\n{finished.pid}"  # the last was cut short
        subprocess.run([sys.executable, "-m", "flowstudio", GUARD_ARGUMENT], input=lines.encode(), check=True)
        assert running.wait(10) != 0
        assert finished.poll() is None


async def test_a_guard_that_was_killed_is_replaced(run_block):
    await run_block("code.python", {"code": "pass"})
    first = processes._guard._process
    first.kill()
    first.wait()
    assert await run_block("code.python", {"code": "return 1"}) == 1
    assert processes._guard._process.poll() is None


FORKING = """import asyncio, os, pathlib, sys, time, flowstudio, json
async def main():
    runner = flowstudio.create_flow_runner(lambda builder: builder.register_blocks(folder=pathlib.Path.cwd()))
    runner.run(json.loads(sys.argv[1]), {})
    while not os.path.exists("pids"):
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.1)
    if os.fork() == 0:  # as the workers of a multiprocessing pool are made
        print(flush=True)
        sys.stdin.read()
        os._exit(0)
    await asyncio.sleep(99)
asyncio.run(main())"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only there do programs fork by default.")
async def test_a_fork_that_outlives_the_program_does_not_keep_the_guard_waiting(tmp_path):
    command = [sys.executable, "-c", FORKING, graph_text(one_block("code.python", {"code": FAMILY}))]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        pids = await until(lambda: (tmp_path / "pids").read_text().split())
        program.kill()
        await until(lambda: not any(is_alive(int(pid)) for pid in pids), seconds=10)
