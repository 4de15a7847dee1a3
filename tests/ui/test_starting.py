import os
import subprocess
import sys

START = """
import linecache, sys
from flowstudio.ui.lifecycle import MainWindow, PreciseLoop, create_application, open_service
loop = PreciseLoop(create_application(print), already_running=True)
window = MainWindow(open_service())
print(*sys.modules, *linecache.cache, *vars(sys.modules["PySide6.QtWidgets"]))
sys.stdout.flush()
__import__("os")._exit(0)
"""


def test_a_starting_window_loads_neither_the_engine_nor_the_inspector_nor_its_own_source(tmp_path):
    env = {**os.environ, "FLOWSTUDIO_HOME": str(tmp_path), "QT_QPA_PLATFORM": "offscreen"}
    started = subprocess.run(
        [sys.executable, "-c", START], env=env, capture_output=True, text=True, check=True
    )
    loaded = started.stdout.split()
    assert "flowstudio.ui.palette" in loaded
    assert not {"flowstudio.engine.runner", "flowstudio.ui.inspector.inspector"}.intersection(loaded)
    assert "flowstudio.ui.code_editor" not in loaded
    assert "QMainWindow" in loaded and "QFontDialog" not in loaded  # PySide sets up a class at first use
    assert not any(name.endswith("palette.py") for name in loaded)
