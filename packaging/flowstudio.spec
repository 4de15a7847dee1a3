# PyInstaller recipe for a one-folder app: `make bundle` writes dist/flowstudio/.
import sys
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import copy_metadata

root = Path(SPECPATH).parent

# Commands, blocks and panels are imported by name at first use, where PyInstaller cannot see them.
modules = [
    ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    for path in (root / "flowstudio").rglob("*.py")
    if "cluster" not in path.relative_to(root).parts[:2]
]

# The Python block runs on the bundle's own interpreter, and its users expect the standard library.
UNWANTED = {"antigravity", "ensurepip", "idlelib", "lib2to3", "this", "tkinter", "turtle", "turtledemo"}
modules += [
    name for name in sys.stdlib_module_names - UNWANTED if not name.startswith("_") and find_spec(name)
]
modules += ["email.mime.multipart", "email.mime.text", "html.parser", "urllib.request", "xml.dom.minidom"]

analysis = Analysis(
    [str(root / "flowstudio" / "__main__.py")],
    pathex=[str(root)],
    hiddenimports=modules,
    datas=[
        (str(root / "resources"), "flowstudio_resources"),
        (str(root / "flowstudio" / "store" / "*.sql"), "flowstudio/store"),
        *copy_metadata("flowstudio"),
    ],
    excludes=["dbos", "mypy", "hypothesis", "pytest", "tkinter", "numpy", "pandas", "setuptools"],
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="flowstudio")
COLLECT(program, analysis.binaries, analysis.datas, name="flowstudio")
