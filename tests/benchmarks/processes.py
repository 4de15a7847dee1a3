"""Each measurement runs in a fresh process, with a data folder of its own, and prints its rows."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
_MARK = "ROW "
_ENVIRONMENT = {
    "QT_API": "pyside6",
    "FLOWSTUDIO_WEBHOOK_PORT": "0",
    "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",  # the developer's keychain stays untouched
}


def rows_of(module, *arguments, home):
    done = subprocess.run(
        [sys.executable, "-m", f"tests.benchmarks.{module}", *map(str, arguments)],
        cwd=ROOT,
        env={**os.environ, **_ENVIRONMENT, "FLOWSTUDIO_HOME": str(home)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    if done.returncode or "Traceback" in done.stderr:
        raise RuntimeError(f"{module} {arguments} ended with code {done.returncode}:\n{done.stderr[-3000:]}")
    lines = done.stdout.splitlines()
    return [json.loads(line.removeprefix(_MARK)) for line in lines if line.startswith(_MARK)]


def send_row(*values):
    print(_MARK + json.dumps(values), flush=True)


def peak_megabytes():
    """Of this process alone: getrusage would count what its parent held when it started."""
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
