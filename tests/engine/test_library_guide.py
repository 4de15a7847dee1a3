import ast
import re
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "library.md"


async def test_the_guides_examples_run_and_their_assertions_hold():
    source = "\n".join(re.findall(r"```python\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL))
    assert source.count("assert ") > 8
    await eval(compile(source, str(GUIDE), "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {})
