"""The `flowstudio` command."""

import importlib
import os
from pathlib import Path
from typing import Any

import click

from flowstudio.service.plugins import enable_plugins

# Each command's "module:function" in this package. Only the one that is asked for is imported.
COMMANDS = {
    "run": "running:run",
    "validate": "documents:validate",
    "export": "documents:export",
    "diff": "documents:diff",
    "blocks": "blocks:blocks",
    "test": "flow_tests:test",
    "import": "library:import_flow",
    "list": "library:list_flows",
    "history": "library:history",
    "publish": "library:publish",
    "runs": "runs:runs",
    "emit": "runs:emit",
    "approve": "runs:approve",
    "connections": "connections:connections",
    "resume": "running:resume",
    "serve": "running:serve",
    "worker": "cluster:worker",
    "deploy": "cluster:deploy",
    "prune": "runs:prune",
    "backup": "library:backup",
    "restore": "library:restore",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, function = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{module}"), function)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # A bare word that names no file is far more likely a mistyped command.
        if args[0] not in COMMANDS and (os.path.isfile(args[0]) or Path(args[0]).suffix):
            return "", _window, args
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            from flowstudio.cli.common import failure_for

            raise failure_for(error) or error from None


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.pass_context
def _window(ctx: click.Context, files: tuple[Path, ...]) -> None:
    """Opens these flow files in the window."""
    from flowstudio.ui.app import run_app

    ctx.exit(run_app(list(files)))


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    subcommand_metavar="[FILE... | COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit codes: 0 success, 1 the run or check failed, 2 unusable input, 3 suspended.",
)
@click.version_option(package_name="flowstudio", prog_name="Flow Studio")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Draw an automation, test-run it, and leave it running.

    With no command, opens the window, and any flow files that you name.
    """
    enable_plugins()
    if ctx.invoked_subcommand is None:
        ctx.invoke(_window, files=())
