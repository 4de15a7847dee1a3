"""Numbers as people write them: `1,234.56`, `1.234,56`, `1 234`, `(12.50)`, `12,50-`, `€ 5`."""

import functools
import re
from typing import Literal

Mark = Literal["point", "comma"]
MARKS: tuple[Mark, ...] = ("point", "comma")

# A double, and so a spreadsheet or a sum in an expression, keeps this many digits.
EXACT_DIGITS = 15
CURRENCY = re.compile("[$€£¥₹]")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－", "0123456789.,-")
_SIGNS = re.compile(r"\((?P<bracketed>.+)\)|(?P<before>[-+−–]?)\s*(?P<digits>.+?)(?P<after>-?)")
_BARE = {
    "point": re.compile(r"-?(?:0|[1-9][0-9]{0,8})(\.[0-9]{1,6})?"),
    "comma": re.compile(r"-?(?:0|[1-9][0-9]{0,8})(,[0-9]{1,6})?"),
}
# Runs of digits that are written like numbers but name something: phones, addresses of machines.
_CODE = re.compile(r"\+[0-9 ]{7,}|[0-9]{3}(?: [0-9]{3}){2,}|[0-9]{3}(?:\.[0-9]{3}){3}")


@functools.cache
def _digits(mark: Mark) -> re.Pattern[str]:
    point, group = (r"\.", ",") if mark == "point" else (",", r"\.")
    return re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?P<group>[{group}'’ \u00a0\u202f\u2009])[0-9]{{3}}"
        rf"(?:(?P=group)[0-9]{{3}})*|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}(?=\.|$))"
        rf"(?:{point}(?P<fraction>[0-9]+))?(?P<exponent>[eE][-+][0-9]{{1,2}})?"
    )


def read_number(text: str, mark: Mark, *, lossless: bool = True) -> int | float | None:
    """None unless the text is a number with this decimal mark, and, if `lossless`, nothing more than one."""
    if bare := _BARE[mark].fullmatch(text):
        return _narrow(float(text.replace(",", "."))) if bare[1] else int(text)
    text = text if text.isascii() else text.translate(_FULL_WIDTH)
    signed = _SIGNS.fullmatch(CURRENCY.sub("", text, count=1).strip()) if len(text) < 64 else None
    if not signed or (signed["before"] and signed["after"]) or (lossless and _CODE.fullmatch(text)):
        return None
    parts = _digits(mark).fullmatch((signed["bracketed"] or signed["digits"]).strip())
    if not parts or not (parts["whole"] or parts["fraction"]):
        return None
    whole, fraction = re.sub("[^0-9]", "", parts["whole"]), (parts["fraction"] or "").rstrip("0")
    sign = "-" if signed["bracketed"] or signed["after"] or signed["before"] not in ("", "+") else ""
    if lossless and (len(whole) > EXACT_DIGITS or (whole.startswith("0") and whole != "0")):
        return None
    if not fraction and not parts["exponent"]:
        return int(sign + (whole or "0"))
    number = float(f"{sign}{whole or 0}.{fraction}{parts['exponent'] or ''}")
    digits = (whole + fraction).strip("0")
    keeps_digits = len(digits) <= EXACT_DIGITS or digits in repr(number).replace(".", "")
    return _narrow(number) if keeps_digits or not lossless else None


def _narrow(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 10**EXACT_DIGITS else number
