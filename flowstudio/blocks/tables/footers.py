"""Lines below a table that are not rows of it. A total taken for a row would double every sum."""

import math
import re
from typing import Any

from flowstudio.blocks.tables.grid import Row, figures, filled
from flowstudio.blocks.tables.numbers import MARKS, Mark, read_number

_TOTAL = re.compile(
    r"(grand |gesamt)?(totals?|totale|totaal|sum|summe|somme|suma|summa|gesamt|ergebnis):?", re.IGNORECASE
)
_LONGEST_FOOTER = 10


def _number(cell: Any, mark: Mark) -> float | None:
    return read_number(cell, mark) if isinstance(cell, str) else cell


def _is_total(row: Row, above: list[Row]) -> bool:
    """Its label is not proof enough, as a vendor may be called Total: it must also add up."""
    (_, label), *rest = ((at, cell) for at, cell in enumerate(row.cells) if cell != "")
    if not _TOTAL.fullmatch(str(label)) or (len(above) < 2 and filled(row.cells) == len(row.cells)):
        return False
    for at, cell in rest:
        for mark in MARKS:
            if total := _number(cell, mark):
                added = math.fsum(_number(other.cells[at], mark) or 0 for other in above)
                if math.isclose(total, added, abs_tol=0.005):
                    return True
    return False


def footer_start(rows: list[Row]) -> int:
    """Where remarks set apart by an empty line, and a row of totals before them, begin."""
    end = len(rows)
    for at in range(len(rows) - 1, max(len(rows) - _LONGEST_FOOTER, 0), -1):
        cells = rows[at].cells
        if filled(cells) > 1 or figures(cells) or filled(rows[0].cells) < 3:
            break
        if rows[at].line > rows[at - 1].line + 1 and filled(rows[at - 1].cells) > 1:
            end = at
    return end - 1 if end > 1 and _is_total(rows[end - 1], rows[: end - 1]) else end
