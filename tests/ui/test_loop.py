import asyncio
import contextvars
import os
import subprocess
import sys
import threading
import time

from PySide6.QtCore import QEventLoop, QTimer


def test_a_sleep_never_wakes_early(finish):
    async def overslept(seconds):
        start = time.monotonic()
        await asyncio.sleep(seconds)
        return time.monotonic() - start - seconds

    async def all_sleeps():
        return await asyncio.gather(*(overslept(n * 0.0137) for n in range(12)))

    assert min(finish(all_sleeps())) >= 0


def test_a_thirty_day_sleep_neither_overflows_nor_delays_a_short_one(loop, finish):
    long_sleep = loop.create_task(asyncio.sleep(30 * 24 * 3600))
    assert finish(asyncio.sleep(0.01, "woke")) == "woke"
    assert not long_sleep.done()


def test_finished_timeouts_leave_no_timers_behind(loop, finish):
    async def many():
        async with asyncio.timeout(500):
            for _ in range(3000):
                async with asyncio.timeout(1000):
                    pass
            await asyncio.sleep(0.001)
            return len(loop._scheduled)

    assert finish(many()) < 10


def test_callbacks_run_in_order_unless_cancelled(loop, finish):
    seen = []
    loop.call_later(0.02, seen.append, "late")
    loop.call_later(0.01, seen.append, "early")
    loop.call_soon(seen.append, "first")
    loop.call_soon(seen.append, "never").cancel()
    loop.call_soon(seen.append, "second")
    finish(asyncio.sleep(0.03))
    assert seen == ["first", "second", "early", "late"]


def test_qt_gets_its_turn_while_a_task_keeps_yielding(finish):
    async def busy():
        fired = []
        QTimer.singleShot(5, lambda: fired.append(True))
        while not fired:
            await asyncio.sleep(0)
        return fired

    assert finish(busy()) == [True]


def test_threads_and_sockets_wake_the_loop(finish):
    async def echo(reader, writer):
        writer.write(await reader.readline())
        writer.close()

    async def talk():
        async with await asyncio.start_server(echo, "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            writer.write(b"hello\n")
            answer = await reader.readline()
            writer.close()
        return answer, await asyncio.to_thread(threading.get_ident)

    answer, thread = finish(talk())
    assert answer == b"hello\n"
    assert thread != threading.get_ident()


def test_a_task_that_runs_a_modal_loop_holds_up_other_tasks_without_killing_them(finish):
    async def modal():
        other = asyncio.ensure_future(asyncio.sleep(0.001, "lived"))
        await asyncio.sleep(0)
        dialog = QEventLoop()
        QTimer.singleShot(20, dialog.quit)
        dialog.exec()
        return await other

    assert finish(modal()) == "lived"


def test_a_call_from_a_thread_keeps_its_context_and_can_be_cancelled(loop, finish):
    place, seen = contextvars.ContextVar("place", default="loop"), []

    def call():
        place.set("thread")
        loop.call_soon_threadsafe(seen.append, "never").cancel()
        loop.call_soon_threadsafe(lambda: seen.append(place.get()))

    thread = threading.Thread(target=call)
    thread.start()
    thread.join()
    finish(asyncio.sleep(0.001))
    assert seen == ["thread"]


def test_a_callback_that_exits_is_reported_and_the_loop_goes_on(loop, finish):
    reported, before = [], loop.get_exception_handler()
    assert before is not None
    loop.set_exception_handler(lambda _, context: reported.append(context["exception"].code))
    loop.call_soon(sys.exit, 3)
    assert finish(asyncio.sleep(0, "on")) == "on"
    loop.set_exception_handler(before)
    assert reported == [3]


WHOLE_LIFE = """
import asyncio, os, sys
from PySide6.QtWidgets import QApplication
from flowstudio.ui.loop import PreciseLoop

async def pages():
    try:
        yield 1
    finally:
        await asyncio.sleep(0)
        print("closed")

async def main():
    async for _ in pages():
        break
    child = await asyncio.create_subprocess_exec(sys.executable, "-c", "raise SystemExit(7)")
    print(await child.wait(), os.environ["QT_API"])

with asyncio.Runner(loop_factory=lambda: PreciseLoop(QApplication([]))) as runner:
    runner.run(main())
    loop = runner.get_loop()
try:
    loop.call_soon_threadsafe(print)
except RuntimeError as error:
    print(error)
"""


def test_generators_processes_and_closing_work_as_in_asyncio_whatever_binding_qt_api_names():
    env = {**os.environ, "QT_API": "pyqt5"}
    done = subprocess.run([sys.executable, "-c", WHOLE_LIFE], env=env, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["closed", "7 pyqt5", "Event loop is closed"], done.stderr
