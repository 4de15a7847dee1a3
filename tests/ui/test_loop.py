import asyncio
import threading
import time

from PySide6.QtCore import QTimer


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
