"""The process in which a Python block runs. It imports only the standard library, so that it starts fast.

It reads {code, input} from standard input and answers {value} or {error} on standard output. Whatever the
code prints goes to standard error.
"""

import ast
import json
import os
import sys
import types
from typing import Any

FILE_NAME = "<code>"


def compile_code(source: str) -> types.CodeType:
    """As the body of a function, so that it can return, and with the author's line numbers."""
    module = ast.parse("def block(input): pass")
    function = module.body[0]
    assert isinstance(function, ast.FunctionDef)
    body = ast.parse(source, FILE_NAME).body or function.body
    # A function cannot hold `import *`, so those go in front of it.
    stars = [each for each in body if isinstance(each, ast.ImportFrom) and each.names[0].name == "*"]
    function.body = [each for each in body if each not in stars] or function.body
    module.body[:0] = stars
    block = next(c for c in compile(module, FILE_NAME, "exec").co_consts if isinstance(c, types.CodeType))
    # The code's own names stay global, as in a script, for the functions that it defines.
    targets = (each.target for each in ast.walk(function) if isinstance(each, ast.AnnAssign))
    annotated = {target.id for target in targets if isinstance(target, ast.Name)}  # these cannot be global
    if names := sorted({*block.co_varnames, *block.co_cellvars} - {"input"} - annotated):
        function.body.insert(0, ast.Global(names))
    return compile(ast.fix_missing_locations(module), FILE_NAME, "exec")


def _as_json(value: Any) -> Any:
    import datetime
    import decimal
    import uuid

    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return float(value) if decimal.Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, uuid.UUID | os.PathLike):
        return str(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def _describe(error: BaseException, source: str) -> str:
    import traceback

    lines = dict(enumerate(source.split("\n"), 1))
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILE_NAME]
    steps = [f"  line {f.lineno}: {lines.get(f.lineno or 0, '').strip()}" for f in frames[-10:]]
    where = f"Line {frames[-1].lineno}: " if frames else ""
    return "\n".join([f"{where}{type(error).__name__}: {error}".removesuffix(": "), *steps])


def _answer(source: str, value: Any) -> str:
    try:
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        exec(compile_code(source), vars(main))
        result = vars(main).pop("block")(value)
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            return json.dumps({"error": _describe(error, source)})
        result = None
    try:
        return json.dumps({"value": result}, default=_as_json, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        return json.dumps({"error": f"The result is not JSON data: {error}."})


def main() -> None:
    # By descriptor, since a windowed build has no sys.stdin or sys.stdout.
    with open(0, "rb", closefd=False) as given, open(os.dup(1), "wb") as reply:
        job = json.load(given)
        os.dup2(2, 1)
        printed = open(2, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
        sys.stdout = sys.stderr = printed
        sys.path.append(os.getcwd())  # modules in the flow's folder
        reply.write(_answer(job["code"], job["input"]).encode())


if __name__ == "__main__":
    main()
