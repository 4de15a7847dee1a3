import re
import shlex
from pathlib import Path

import click

from flowstudio.cli import main
from tests.cli.test_running import flowstudio

MANUAL = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")


def test_the_manuals_examples_print_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in re.findall(r"`(\w+\.json)` is .*?```json\n(.*?)```", MANUAL, re.DOTALL):
        Path(name).write_text(text, "utf-8")
    session = "".join(re.findall(r"```console\n(.*?)```", MANUAL, re.DOTALL))
    for example in session.split("$ flowstudio ")[1:]:
        line, _, shown = example.partition("\n")
        command, _, code = line.partition("# exits with")
        printed = flowstudio(*shlex.split(command), code=int(code or 0)).stdout
        assert re.fullmatch(re.escape(shown).replace("…", ".+"), printed), f"{line}\n{printed}"
    assert Path("refunds.txt").read_text("utf-8") == "1042\n"


def commands_of(group, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from (
            commands_of(command, f"{name} ")
            if isinstance(command, click.Group)
            else [(prefix + name, command)]
        )


def test_the_manual_names_every_command_and_option():
    for name, command in commands_of(main):
        usage = " ".join(re.findall(rf"^\| `{name}\b[^`]*`", MANUAL, re.MULTILINE))
        options = [each.opts for each in command.params if each.opts[0].startswith("-")]
        assert usage, name
        assert [opts for opts in options if not any(opt in f"{usage} --database" for opt in opts)] == [], name
