"""The catalog's entries for control nodes, which the engine runs itself."""

from flowstudio.graph import configs
from flowstudio.graph.catalog import CATALOG, Block
from flowstudio.graph.fields import missing_essentials
from flowstudio.graph.models import GroupConfig, SubflowConfig

FAMILY = "Flow"


def _trigger_summary(config: configs.TriggerConfig) -> str:
    starts = [f"on {each.type}" if missing_essentials(each) else each.summary() for each in config.sources]
    starts += [f"on {event}" for event in config.event_types if event.strip()]
    return ", ".join(starts) or "run by hand"


def _loop_summary(config: configs.LoopConfig) -> str:
    match config.mode:
        case "forEach":
            return f"each {config.as_ or 'item'} in {config.items}" if config.items else ""
        case "times":
            return f"{config.times} times" if config.times != "" else ""
        case "while":
            return f"while {config.condition}" if config.condition else ""


def _counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"


CONTROL_BLOCKS = (
    Block(
        type="trigger",
        title="Trigger",
        family=FAMILY,
        icon="zap",
        description="Where a run starts: by hand, on an event, a schedule, a webhook or a new file.",
        config=configs.TriggerConfig,
        pure=True,
        summary=_trigger_summary,
        keywords=("start", "schedule", "cron", "webhook", "folder", "watch"),
    ),
    Block(
        type="assign",
        title="Set variables",
        family=FAMILY,
        icon="variable",
        description="Stores values under vars, in order.",
        config=configs.AssignConfig,
        pure=True,
        summary=lambda config: ", ".join(f"{m.to} = {m.from_}" for m in config.mappings if m.to),
        starter={"mappings": [{}]},
        keywords=("assign", "let", "calculate", "formula", "regex", "replace"),
    ),
    Block(
        type="if",
        title="If",
        family=FAMILY,
        icon="split",
        description="Takes the outlet of the first case that is true, or else the last outlet.",
        config=configs.IfConfig,
        pure=True,
        summary=lambda config: (
            "; ".join(case.when for case in config.cases if case.when) or "No condition yet"
        ),
        default_outlet="else",
        starter={"cases": [{"label": "yes"}]},
        keywords=("condition", "switch", "branch"),
    ),
    Block(
        type="loop",
        title="Loop",
        family=FAMILY,
        icon="repeat",
        description="Runs its body for each item, a number of times, or while a condition holds.",
        config=configs.LoopConfig,
        pure=True,
        summary=_loop_summary,
        default_outlet="done",
        starter={"max": 1000},
        keywords=("for each", "while", "repeat", "iterate"),
    ),
    Block(
        type="parallel",
        title="Parallel",
        family=FAMILY,
        icon="git-fork",
        description="Runs its branches at the same time, and goes on when all have ended.",
        config=configs.ParallelConfig,
        summary=lambda config: _counted(len(config.branches), "branch", "branches"),
        default_outlet="done",
        starter={"branches": ["first", "second"]},
        keywords=("concurrent", "fork", "join"),
    ),
    Block(
        type="try",
        title="Try",
        family=FAMILY,
        icon="shield",
        description="Runs what is wired to try. If that fails, catch runs, and can read `error.message`."
        " Then finally runs in either case, and the flow goes on at done.",
        config=configs.TryConfig,
        pure=True,
        summary=lambda config: "handles errors",
        default_outlet="done",
        keywords=("catch", "finally", "error"),
    ),
    Block(
        type="finish",
        title="Finish",
        family=FAMILY,
        icon="flag",
        description="Ends the flow here, with an output if you give one.",
        config=configs.FinishConfig,
        pure=True,
        summary=lambda config: config.output,
        keywords=("end", "return", "exit", "stop"),
    ),
    Block(
        type="break",
        title="Break",
        family=FAMILY,
        icon="log-out",
        description="Leaves a loop.",
        config=configs.JumpConfig,
        pure=True,
        summary=lambda config: f"leave {config.loop or 'the loop'}",
    ),
    Block(
        type="continue",
        title="Continue",
        family=FAMILY,
        icon="skip-forward",
        description="Skips to a loop's next iteration.",
        config=configs.JumpConfig,
        pure=True,
        summary=lambda config: f"next of {config.loop}" if config.loop else "next item",
        keywords=("skip", "next"),
    ),
    Block(
        type="flow.call",
        title="Group",
        family=FAMILY,
        icon="group",
        description="Folds several nodes into one card. They share this flow's variables.",
        config=GroupConfig,
        pure=True,
        summary=lambda config: _counted(
            sum(node.type != "trigger" for node in config.graph.nodes), "node", "nodes"
        ),
    ),
    Block(
        type="subflow",
        title="Subflow",
        family=FAMILY,
        icon="workflow",
        description="Runs another flow as a function, with its own input and variables.",
        config=SubflowConfig,
        pure=True,
        summary=lambda config: config.flow or ("inline" if config.graph else ""),
        keywords=("call", "function"),
    ),
    Block(
        type="step",
        title="Registered step",
        family=FAMILY,
        icon="puzzle",
        description="Calls a handler that a Python program registers with the library.",
        config=configs.StepConfig,
        summary=lambda config: config.step,
        keywords=("handler", "library"),
    ),
    Block(
        type="note",
        title="Note",
        family=FAMILY,
        icon="sticky-note",
        description="Text for whoever reads the flow. It never runs.",
        config=configs.NoteConfig,
        pure=True,
        summary=lambda config: config.text.partition("\n")[0],
        keywords=("comment", "sticky"),
    ),
)

for _block in CONTROL_BLOCKS:
    CATALOG.register(_block)
