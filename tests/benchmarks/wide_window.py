"""The wide benchmarks in the whole window. A row ends once its result has been painted."""

import asyncio
import gc
import itertools
import json
import os
import random
import time

import psutil
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from flowstudio.graph import edits
from flowstudio.ui.debug.feature import debugger_of
from flowstudio.ui.lifecycle import create_application, open_service
from flowstudio.ui.loop import PreciseLoop
from flowstudio.ui.window import MainWindow
from tests.benchmarks import wide_timing
from tests.benchmarks.wide_python import wake_all
from tests.benchmarks.wide_timing import HOME, chosen_topic, report_figure, until
from tests.ui.driving import trigger


async def painted():
    for _ in range(4):  # scene change, dirty items, update request, paint
        await asyncio.sleep(0)


async def timed(title, items, act, check, *, wait=False, undo=None, once=False):
    """With `wait`, the action goes on in the background, and is timed until `check` holds."""

    async def act_and_paint():
        if asyncio.iscoroutine(acting := act()):
            await acting
        if wait:
            await until(check)
        await painted()

    async def undo_and_paint():
        undo()
        await painted()

    await wide_timing.timed(
        title, items, act_and_paint, lambda _: check(), undo=undo and undo_and_paint, once=once
    )


async def opened(window, name):
    workspace = window.open_flow(window.service.flows.get(name).id)
    await asyncio.sleep(0.2)  # the inspector is built after the first frame
    return workspace


def command(workspace, name):
    workspace.canvas.findChild(QAction, name).trigger()


def cards(workspace):
    return len(workspace.canvas.flow_scene.cards)


async def listed(window, title, items, name, check):
    """Times a sidebar page coming to the front with its rows."""
    page = window.sidebar.page(name)

    def hide():
        window.sidebar.show_page("blocks")
        page.list.set_rows([])

    hide()
    await timed(
        title,
        items,
        lambda: window.sidebar.show_page(name),
        lambda: check(page.list.rows),
        wait=True,
        undo=hide,
    )
    window.sidebar.show_page(name)
    await until(lambda: check(page.list.rows))
    return page


async def editing(window, size):
    grouped = await opened(window, "Grouped")
    (group,) = (each.id for each in grouped.document.root.nodes if each.type == "flow.call")
    grouped.document.select([group])
    await timed(
        "Open a group",
        size,
        lambda: command(grouped, "openNode"),
        lambda: cards(grouped) >= size - 3,
        undo=grouped.canvas.leave_group,
    )
    large = await opened(window, "Large")
    document, picker = large.document, large.canvas.picker
    await timed("Tidy", size, lambda: command(large, "tidy"), lambda: large.unsaved, undo=document.undo)

    def find():
        command(large, "findNode")
        QTest.keyClicks(picker.field, "changed")

    await timed("Find a node", size, find, lambda: len(picker.choices) == size // 10 - 1, undo=picker.dismiss)
    history = window.sidebar.show_page("history")
    history.list.select_key(1)
    await timed(
        "Compare two revisions",
        size,
        lambda: trigger(history, "compareRevisions"),
        lambda: window.current is not large and cards(window.current) == size,
        undo=lambda: (window.close_tab(window.current), history.list.select_key(1)),
    )
    document.select(each.id for each in document.root.nodes[1:])
    command(large, "copy")
    window.opener.new_flow()
    empty = window.current
    await timed(
        "Paste nodes",
        size,
        lambda: command(empty, "paste"),
        lambda: cards(empty) == size,
        undo=empty.document.undo,
    )


def relabel(workspace, label, node_id="n1"):
    assert workspace.document.edit("Edit", lambda graph: edits.set_config(graph, node_id, {"label": label}))


async def revisions(window, size):
    workspace, numbers = await opened(window, "Edited"), itertools.count()
    page = await listed(window, "List revisions", 1, "history", lambda rows: rows and rows[0].key == size)

    def save():
        relabel(workspace, str(next(numbers)))
        trigger(window, "save")

    def is_saved():
        return not workspace.unsaved and page.list.rows[0].key == workspace.revision > size

    await timed("Save one more revision", 1, save, is_saved, wait=True)


async def flows(window, size):
    page = await listed(window, "List flows", size, "flows", lambda rows: len(rows) == size)
    await timed(
        "Search flows",
        size,
        lambda: page.search.setText(f"orders {size - 1}"),
        lambda: len(page.list.rows) == 1,
        undo=page.search.clear,
    )


async def runs(window, size):
    page = window.sidebar.page("runs")
    await timed(
        "List runs",
        1,
        lambda: window.sidebar.show_page("runs"),
        lambda: page.list.rows and f"#{size}" in page.list.rows[0].title,
        wait=True,
        once=True,
    )
    await timed(
        "Search runs",
        size,
        lambda: page.search.setText("order 100."),
        lambda: len(page.list.rows) == 1,
        wait=True,
        once=True,
    )


async def rewinding(window, size):
    debugger, chance = debugger_of(window), random.Random(1)
    await timed(
        "Open a past run's steps",
        size,
        lambda: debugger.open_run(window.service.runs.get(1).id),
        lambda: debugger.bench.run.status == "completed" and len(debugger.bench.run.timeline) > size,
        wait=True,
        once=True,
    )
    run, scrubber = debugger.bench.run, window.bottom.show_page("run").scrubber
    await timed(
        "Rewind to any step",
        1,
        lambda: scrubber.chosen.emit(chance.randrange(size)),
        lambda: run.rewound and run.visit and run.visit.place == run.timeline[run.position].place,
        wait=True,
    )


async def waiting(window, size):
    window.sidebar.show_page("runs")
    await timed(
        "Wake waiting runs and finish them",
        size,
        lambda: wake_all(window.service, size),
        lambda: window.service.runs.count(status="completed") == size,
        once=True,
    )


async def test_run(window):
    """The output of a test run of the tab in front."""
    bench = debugger_of(window).bench
    earlier = bench.run
    trigger(window, "testRun")
    await until(lambda: bench.run is not earlier and not bench.run.is_unfinished)
    assert bench.run.status == "completed", bench.run.error
    return bench.run.output


async def tables(window, size):
    lengths = json.loads((HOME / "lengths.json").read_text())
    for title, name, output in (
        ("Read, filter, summarize and write rows", "report.json", lengths["filter"]),
        ("Rows through all nine list blocks", "every.json", list(lengths.values())),
    ):
        window.open_file(HOME / name).trusted = True
        window.bottom.show_page("run")
        await asyncio.sleep(0.2)
        ticks, timer = [time.perf_counter()], QTimer(window, interval=1, timerType=Qt.PreciseTimer)
        timer.timeout.connect(lambda ticks=ticks: ticks.append(time.perf_counter()))
        timer.start()
        await timed(
            title,
            size,
            lambda: test_run(window),
            lambda output=output: debugger_of(window).bench.run.output == output,
            once=True,
        )
        await asyncio.sleep(0.2)
        timer.stop()
        longest = max(b - a for a, b in itertools.pairwise(ticks)) * 1000
        report_figure(f"Longest stall of the window, {size:,} rows: {title.lower()}", "ms", longest, 100)


async def hour(window, minutes):
    """Each minute has 30 edits, a save, a test run, 10 live runs, and two tabs opened and closed."""
    service, debugger, chance = window.service, debugger_of(window), random.Random(1)
    large, sizes = await opened(window, "Large"), []
    document = large.document
    window.sidebar.show_page("runs")
    debugger.set_test_input(large, {"total": 5})
    for minute in range(minutes):
        for _ in range(3):
            node_id = f"n{chance.randrange(1, 200)}"
            document.reveal(node_id)
            for n in range(5):
                relabel(large, f"Minute {minute}.{n}", node_id)
                command(large, chance.choice(["nudgeLeft", "nudgeDown"]))
                await painted()
        trigger(window, "save")
        await until(lambda: not large.unsaved)
        assert await test_run(window)
        for n in range(10):
            (run_id,) = (await service.emit("order", {"order": n})).started
        await until(lambda run_id=run_id: service.runs.get(run_id).status == "completed")
        debugger.open_run(run_id)
        await until(lambda: debugger.bench.run.status == "completed")
        window.close_tab(window.current)
        window.open_flow(service.flows.get("Other").id).document.reveal("n1")
        await painted()
        window.close_tab(window.current)
        await painted()
        assert window.current is large and large.revision == minute + 2
        if minute + 1 in (10, minutes):
            gc.collect()
            sizes.append((psutil.Process().memory_info().rss / 2**20, len(QApplication.allWidgets())))
    assert service.runs.count(status="completed") == 11 * minutes
    (early, early_widgets), (late, late_widgets) = sizes
    report_figure("Memory after an hour's worth of edits and runs", "MB", late)
    report_figure("Of that, gained after the first ten minutes", "MB", late - early, 20)
    report_figure("Widgets gained in that time", "widgets", late_widgets - early_widgets, 100)


async def _main():
    measure, size = chosen_topic(globals())
    window = MainWindow(open_service())
    window.setGeometry(0, 0, 1920, 1200)
    window.show()
    window.activateWindow()
    await window.service.start()
    await asyncio.sleep(0.2)
    await measure(window, size)
    os._exit(0)  # teardown is not measured


if __name__ == "__main__":
    app = create_application(print)
    asyncio.Runner(loop_factory=lambda: PreciseLoop(app)).run(_main())
