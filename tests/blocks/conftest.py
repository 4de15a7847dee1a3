import json

import pytest

from flowstudio.engine.host import BlockError, Host
from flowstudio.engine.runner import create_flow_runner
from flowstudio.engine.setup import RunSetup
from flowstudio.graph.reading import read_graph


def one_block(block_type, config):
    return read_graph(
        {
            "nodes": [
                {"id": "start", "type": "trigger", "config": {"output": "steps.result"}},
                {"id": "block", "type": block_type, "config": {**config, "output_key": "result"}},
            ],
            "edges": [{"source": "start", "target": "block"}],
        }
    )


@pytest.fixture
def start_block(tmp_path):
    """Starts a flow of one block, whose folder is `tmp_path`, and gives the run's handle."""
    runner = create_flow_runner(lambda builder: builder.register_blocks())

    def start(block_type, config, input=None, **setup):
        setup = RunSetup(**{"host": Host(tmp_path), **setup})
        return runner.run(one_block(block_type, config), input, setup=setup)

    return start


@pytest.fixture
def run_block(start_block):
    """`await run_block(type, config, input)` gives the block's result, or raises its error as BlockError."""

    async def run(block_type, config, input=None, **setup):
        result = await start_block(block_type, config, input, **setup).get_result()
        if result.error:
            raise BlockError(result.error.message, field=result.error.field)
        assert result.status == "completed"
        json.dumps(result.output, allow_nan=False)
        return result.output

    return run


class Killed(Exception):
    pass


class LosingJournal:
    """Until `restart`, the process dies just before a step's outcome is stored."""

    def __init__(self):
        self.outcomes = {}
        self.dying = True

    def recall(self, entry):
        return self.outcomes.get(entry.place)

    async def record(self, entry, outcome):
        if self.dying and entry.kind == "step":
            raise Killed
        self.outcomes[entry.place] = outcome
        return outcome

    def restart(self):
        self.dying = False


@pytest.fixture
def replay_block(run_block):
    """Runs a block, kills it after its effect, calls `meanwhile`, and resumes it."""

    async def replay(block_type, config, input=None, meanwhile=lambda: None, **setup):
        journal = LosingJournal()
        with pytest.raises(Killed):
            await run_block(block_type, config, input, run_id="run_1", journal=journal, **setup)
        meanwhile()
        journal.restart()
        return await run_block(block_type, config, input, run_id="run_1", journal=journal, **setup)

    return replay
