"""Blocks that run the author's Python code, or another program."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from flowstudio.blocks.text import decode_text, json_text, read_json, shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Code, Expression, FilePath, Kind, Mark, Text
from flowstudio.graph.json_text import UnreadableError

FAMILY = "Code"

# What a frozen build starts itself again with.
CHILD_ARGUMENT = "--run-python-block"
GUARD_ARGUMENT = "--guard-processes"
# Each printed line becomes a row of the run's log.
MAX_LOGGED_LINES = 200

_STARTER = "# `input` is the value above. What you return is the result.\nreturn input\n"


class PythonConfig(ActionConfig):
    input: Expression = Field(
        "", description="The code reads it as input.", examples=["steps.table_read.rows"]
    )
    code: Annotated[Code, Mark.ESSENTIAL] = Field(
        "", description="Return the result. What it prints goes to the run's log."
    )


def _syntax_problems(config: PythonConfig) -> Iterator[str]:
    from flowstudio.blocks.code.child import compile_code

    try:
        compile_code(config.code)
    except SyntaxError as error:
        yield f"Line {error.lineno or 1} of the code: {error.msg}."
    except (ValueError, RecursionError, MemoryError) as error:
        yield f"The code cannot be read: {error}."


def _first_line(config: PythonConfig) -> str:
    lines = (line.strip() for line in config.code.splitlines())
    return shorten(
        next((line for line in lines if line and not line.startswith(("#", "import ", "from "))), "")
    )


@block(
    "code.python",
    title="Python",
    family=FAMILY,
    icon="file-code",
    summary=_first_line,
    check=_syntax_problems,
    starter={"input": "input", "code": _STARTER},
    access=("code",),
    keywords=("script", "code", "function", "custom"),
)
async def python(config: PythonConfig, context: BlockContext) -> Any:
    """Runs Python code in a process of its own. What the code returns is the result."""
    from flowstudio.blocks.code import child
    from flowstudio.blocks.code.processes import own_command, run_process

    job = {"code": config.code, "input": config.input}
    data = await asyncio.to_thread(lambda: json_text(job, context, indent=False).encode())
    command = own_command(child, CHILD_ARGUMENT)

    def log(printed: bytes) -> None:
        lines = context.host.mask(printed.decode(errors="replace")).splitlines()
        if len(lines) > MAX_LOGGED_LINES:
            half = MAX_LOGGED_LINES // 2
            lines[half:-half] = [f"… {len(lines) - 2 * half:,} more lines"]
        if lines:
            context.host.log(context, "info", "\n".join(lines))

    ended = await run_process(command, config, context, stdin=data, on_stderr=log)
    if not ended.stdout:
        raise BlockError(f"The code ended its process, with exit code {ended.exit_code}.", field="code")
    try:
        reply = await asyncio.to_thread(read_json, ended.stdout)
    except UnreadableError as error:
        raise BlockError(f"The result cannot be kept. {error.message}", field="code") from None
    if "error" in reply:
        raise BlockError(reply["error"], field="code")
    return reply["value"]


class CommandConfig(ActionConfig):
    program: Annotated[Text, Mark.ESSENTIAL] = Field(
        "", description="Only its name or path. No shell reads it.", examples=["git"]
    )
    arguments: Annotated[list[str], Kind.TEXT] = Field(
        [], description="Each stays one argument, whatever it holds. Do not add quotes.", examples=["status"]
    )
    stdin: Annotated[Text, Mark.TALL, Mark.ADVANCED] = Field("", title="Standard input")
    folder: Annotated[FilePath, Mark.FOLDER, Mark.ADVANCED] = Field(
        "", title="Run in", description="Empty means the flow's folder."
    )
    environment: Annotated[dict[str, str], Kind.TEXT, Mark.ADVANCED] = {}
    fail_on_exit_code: Annotated[bool, Mark.ADVANCED] = Field(True, title="Fail unless the exit code is 0")


def _locate(config: CommandConfig, folder: Path | None) -> str:
    import shutil

    name = os.path.expanduser(config.program.strip())
    found = shutil.which(os.path.join(folder or "", name) if os.path.dirname(name) else name)
    if found is None:
        hint = " Put each argument under Arguments." if " " in name else ""
        raise BlockError(f"There is no program “{shorten(name)}” that can be run.{hint}", field="program")
    # Windows hands a batch file's arguments to its shell, which has no safe way to quote these.
    if found.lower().endswith((".bat", ".cmd")) and set("".join(config.arguments)) & set('"&|<>^%!()\r\n'):
        raise BlockError("A batch file would read one of these arguments as a command.", field="arguments")
    return found


def _printed(data: bytes) -> str:
    try:
        return decode_text(data).replace("\r\n", "\n").removesuffix("\n")
    except BlockError:
        return data.decode(errors="replace")


@block(
    "command",
    title="Run command",
    family=FAMILY,
    icon="terminal",
    summary=lambda config: shorten(" ".join((config.program, *config.arguments))),
    access=("commands",),
    keywords=("shell", "program", "execute", "process", "script", "terminal"),
)
async def command(config: CommandConfig, context: BlockContext) -> dict[str, Any]:
    """Runs a program with a list of arguments. The result has `stdout`, `stderr` and `exit_code`."""
    from flowstudio.blocks.code.processes import run_process

    folder = Path(config.folder) if config.folder else context.host.folder
    if config.folder and not os.path.isdir(config.folder):
        raise BlockError(f"There is no folder {config.folder}.", field="folder")
    program = await asyncio.to_thread(_locate, config, folder)
    ended = await run_process(
        [program, *config.arguments],
        config,
        context,
        stdin=config.stdin.encode(),
        folder=folder,
        environment={name: value for name, value in config.environment.items() if name},
    )
    stdout, stderr = await asyncio.to_thread(lambda: (_printed(ended.stdout), _printed(ended.stderr)))
    if ended.exit_code and config.fail_on_exit_code:
        said = context.host.mask(stderr.strip() or stdout.strip())[-1000:]
        raise BlockError(f"{Path(program).name} ended with exit code {ended.exit_code}. {said}".strip())
    return {"stdout": stdout, "stderr": stderr, "exit_code": ended.exit_code}
