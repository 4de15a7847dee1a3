"""Users' own blocks, through real processes, and what is generated from the catalog."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from pydantic import BaseModel, Field

from flowstudio import block, dump_graph, parse_graph, validate_graph
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.outlets import summary_of

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs" / "writing-a-block.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1]


def flowstudio(*arguments, **environment):
    command = [sys.executable, "-m", "flowstudio", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment)


def flow_of(block_type, **config):
    return {
        "nodes": [
            {"id": "t", "type": "trigger", "config": {"output": "steps.out"}},
            {"id": "b", "type": block_type, "config": {"output_key": "out", **config}},
        ],
        "edges": [{"source": "t", "target": "b"}],
    }


def count_words(tmp_path, **environment):
    path = tmp_path / "flow.json"
    path.write_text(json.dumps(flow_of("words.count", text="a {{ input }}", shortest=2)))
    return json.loads(flowstudio("run", path, "--input", '"fine day"', "--json", **environment).stdout)[
        "output"
    ]


def test_the_guides_block_runs_from_the_blocks_folder_beside_broken_ones(home, tmp_path):
    (home / "blocks").mkdir()
    (home / "blocks" / "words.py").write_text(EXAMPLE)
    (home / "blocks" / "half.py").write_text(
        EXAMPLE.replace("words.count", "half.done") + "raise SystemExit('no')"
    )
    (home / "blocks" / "typo.py").write_text("def (")
    assert count_words(tmp_path) == {"words": 2}
    listed = flowstudio("blocks")
    assert (listed.returncode, "words.count" in listed.stdout, "half.done" in listed.stdout) == (
        1,
        True,
        False,
    )
    assert f"half.py, line {len(EXAMPLE.splitlines()) + 1} could not be loaded" in listed.stderr
    assert "typo.py" in listed.stderr


def test_an_installed_package_offers_blocks_through_an_entry_point(tmp_path):
    (tmp_path / "my_words.py").write_text(EXAMPLE)
    info = tmp_path / "my_words-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: my-words\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[flowstudio.blocks]\nwords = my_words\n")
    assert count_words(tmp_path, PYTHONPATH=str(tmp_path)) == {"words": 2}


def test_a_mistake_in_a_summary_or_a_check_is_contained():
    class Config(BaseModel):
        text: str = Field(title="Words")

    @block("test.clumsy", summary=lambda config: 1 / 0, check=lambda config: config.nope)
    def clumsy(config: Config, context):
        return None

    try:
        unfilled, filled = (parse_graph(flow_of("test.clumsy", text=text)) for text in ("", "x"))
        assert "ZeroDivisionError" in summary_of(filled.nodes[1])
        assert "AttributeError" in validate_graph(filled)[0].message
        assert any("words" in issue.message.lower() for issue in validate_graph(unfilled))
    finally:
        CATALOG.unregister("test.clumsy")


@pytest.mark.parametrize(
    ("annotation", "default"), [(int, ...), (str, Field(min_length=1))], ids=["no default", "refuses empty"]
)
def test_a_config_that_a_new_node_could_not_save_is_refused_at_once(annotation, default):
    model = type("Config", (BaseModel,), {"__annotations__": {"size": annotation}, "size": default})

    def run(config: model, context):
        return None

    with pytest.raises(TypeError, match="size"):
        block("test.strict")(run)


def test_the_reference_and_the_schema_in_the_docs_are_current():
    for option, page in (("--markdown", "blocks.md"), ("--schema", "flow.schema.json")):
        assert flowstudio("blocks", option).stdout == (ROOT / "docs" / page).read_text(encoding="utf-8"), (
            "make docs"
        )


def test_the_schema_accepts_every_fresh_block_and_refuses_a_wrong_field_inside_a_group():
    schema = json.loads((ROOT / "docs" / "flow.schema.json").read_text(encoding="utf-8"))
    validator = jsonschema.Draft202012Validator(schema)
    nodes = [{"id": each.type, "type": each.type, "config": each.starter} for each in CATALOG]
    validator.validate(dump_graph(parse_graph({"nodes": nodes, "edges": []})))
    group = {"id": "g", "type": "flow.call", "config": {"graph": flow_of("http.request", url=5)}}
    assert not validator.is_valid({"nodes": [group], "edges": []})
