# PyInstaller recipe for a one-folder app: `make bundle` writes dist/flowstudio/.
from pathlib import Path

from PyInstaller.utils.hooks import copy_metadata

root = Path(SPECPATH).parent

# Commands, blocks and panels are imported by name at first use, where PyInstaller cannot see them.
modules = [
    ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    for path in (root / "flowstudio").rglob("*.py")
    if "cluster" not in path.relative_to(root).parts[:2]
]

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
