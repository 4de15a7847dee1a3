"""Translates a JavaScript regular expression into a pattern for the `regex` package.

Every construct is rewritten, so Python's own syntax, such as recursion or fuzzy matching, is out of reach.
"""

import re
from typing import NamedTuple

from .errors import Fault
from .lexer import is_name
from .limits import MAX_NESTING, MAX_SOURCE
from .numeric import WHITESPACE

# `regex` unrolls counted repeats as it compiles, so (a{9999}){9999} would fill memory.
_MAX_UNROLLED = 20_000
_UNBOUNDED = 2**31
_LAST_CHARACTER = 0x10FFFF
_NOT_LINE_END = r"[^\n\r\u2028\u2029]"
_WORD = "[0-9A-Z_a-z]"
_BOUNDARIES = {
    "b": f"(?-i:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    "B": f"(?-i:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
_CLASSES = {
    "d": [(48, 57)],
    "w": [(48, 57), (65, 90), (95, 95), (97, 122)],
    "s": [(ord(space), ord(space)) for space in sorted(WHITESPACE)],
}
# Ignoring case, Python takes these for i, s and k. JavaScript does so for the last two with the u flag only.
LOOKALIKES = "\u0130\u0131\u017f\u212a"
_CONTROLS = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13}


class Capture(NamedTuple):
    label: str
    name: str | None
    repeats: list[str]  # The label of each repeat around it.
    looks_around: bool


class Translation(NamedTuple):
    pattern: str
    size: int
    may_be_empty: bool
    captures: list[Capture]


class _Piece(NamedTuple):
    text: str
    size: int = 1  # Once counted repeats are unrolled.
    may_be_empty: bool = False


def _invalid(reason: str) -> Fault:
    return Fault(f"Invalid regular expression: {reason}")


def _literal(code: int) -> str:
    return chr(code) if chr(code).isalnum() else f"\\U{code:08x}"


def _class_ranges(letter: str, folding: bool) -> str:
    ranges = _CLASSES[letter.lower()]
    if letter.isupper():
        if letter == "W" and folding:
            ranges = [*ranges, *((ord(each), ord(each)) for each in LOOKALIKES)]
        starts = [0, *(high + 1 for _, high in ranges)]
        ends = [*(low - 1 for low, _ in ranges), _LAST_CHARACTER]
        ranges = [(low, high) for low, high in zip(starts, ends, strict=True) if low <= high]
    return "".join(_literal(low) + ("" if low == high else f"-{_literal(high)}") for low, high in ranges)


class _Translator:
    def __init__(self, source: str, flags: str, meets_lookalikes: bool) -> None:
        self.source = source
        self.flags = flags
        self.strict = "u" in flags
        self.folding = "i" in flags
        self.unfolded = (LOOKALIKES[:2] if self.strict else LOOKALIKES) if self.folding else ""
        self.meets_lookalikes = meets_lookalikes
        self.position = 0
        self.captures: list[Capture] = []
        self.closed: set[int] = set()
        self.open_groups: list[str] = []
        # References may come before their groups, so the groups are counted first.
        openings = re.finditer(r"(?s)\\.|\[(?:\\.|[^\]\\])*\]|(\((?!\?)|\(\?<(?![=!])([^>]*)>)", source)
        self.names = [opening[2] for opening in openings if opening[1]]

    def take(self, pattern: str) -> re.Match[str] | None:
        found = re.compile(pattern, re.DOTALL).match(self.source, self.position)
        if found:
            self.position = found.end()
        return found

    def next_character(self, missing: str) -> str:
        if self.position == len(self.source):
            raise _invalid(missing)
        self.position += 1
        return self.source[self.position - 1]

    @property
    def backwards(self) -> bool:
        return any(opening.startswith("?<") for opening in self.open_groups)

    def alternatives(self) -> _Piece:
        """The pattern up to the next closing bracket."""
        text, size, may_be_empty = "", 1, [True]
        while self.position < len(self.source) and self.source[self.position] != ")":
            if self.take(r"\|"):
                text += "|"
                may_be_empty.append(True)
                continue
            term = self.term()
            text += term.text
            size += term.size
            may_be_empty[-1] &= term.may_be_empty
            if size > _MAX_UNROLLED:
                raise _invalid(f"its counted repeats come to more than {_MAX_UNROLLED:,}")
        return _Piece(text, size, any(may_be_empty))

    def assertion(self) -> _Piece | None:
        if self.take(r"\^"):
            return _Piece(f"(?<!{_NOT_LINE_END})" if "m" in self.flags else r"\A")
        if self.take(r"\$"):
            return _Piece(f"(?!{_NOT_LINE_END})" if "m" in self.flags else r"\Z")
        if boundary := self.take(r"\\([bB])"):
            return _Piece(_BOUNDARIES[boundary[1]])
        # Without the u flag a look-ahead may be repeated, so it counts as an atom.
        look = self.take(r"\((\?<[=!]|\?[=!])" if self.strict else r"\((\?<[=!])")
        return self.group(look[1]) if look else None

    def term(self) -> _Piece:
        if assertion := self.assertion():
            return assertion._replace(may_be_empty=True)
        first_capture = len(self.captures)
        atom = self.atom()
        repeat = self.take(r"(?:([*+?])|\{([0-9]+)(,([0-9]*))?\})(\??)")
        if not repeat:
            return atom
        if repeat[1]:
            least, most = int(repeat[1] == "+"), 1 if repeat[1] == "?" else _UNBOUNDED
        else:
            least = most = int(min(float(repeat[2]), _UNBOUNDED))
            if repeat[3]:
                most = int(min(float(repeat[4] or "inf"), _UNBOUNDED))
        if most < least:
            raise _invalid("the numbers in {} are out of order")

        def bounds(low: int, high: int) -> str:
            return f"{{{low},{high if most < _UNBOUNDED else ''}}}{repeat[5]}"

        label, text = f"r{self.position}", atom.text
        inside = [capture for capture in self.captures[first_capture:] if not capture.looks_around]
        for capture in inside:
            capture.repeats.append(label)
        if inside or atom.may_be_empty:
            text = f"(?P<{label}>{text})"
        if atom.may_be_empty and most > least and not self.backwards:
            # JavaScript refuses an optional turn that is empty. Only an empty one also matches at the end.
            optional = f"(?:{text}(?!(?s:.)*+(?P={label}))){bounds(0, most - least)}"
            text = f"{text}{{{least}}}{optional}" if least else optional
        else:
            text += bounds(least, most)
        size = atom.size + len(atom.text) // 64  # A class with many ranges is copied whole.
        return _Piece(text, size * max(1, least + (most > least)), atom.may_be_empty or not least)

    def atom(self) -> _Piece:
        if self.take(r"[*+?]|\{[0-9]+(,[0-9]*)?\}"):
            raise _invalid("nothing to repeat")
        if self.take(r"\("):
            if look := self.take(r"\?[=!]"):
                return self.group(look[0])._replace(may_be_empty=True)
            return self.group("?:") if self.take(r"\?:") else self.capture()
        start = self.position
        if self.take(r"\\") and (reference := self.reference()):
            return _Piece(reference, may_be_empty=True)
        self.position = start
        text = self.one_character()
        if len(text) == 1 and text in self.unfolded:
            return _Piece(f"(?-i:{text})")
        if not self.meets_lookalikes:
            return _Piece(text)
        self.position, self.folding = start, False
        exact, self.folding = self.one_character(), True
        return _Piece(f"(?:(?-i:(?=[{self.unfolded}]){exact})|(?-i:(?![{self.unfolded}])){text})", 3)

    def one_character(self) -> str:
        character = self.next_character("")
        if character == "[":
            return self.character_class()
        if character == ".":
            return "(?s:.)" if "s" in self.flags else _NOT_LINE_END
        if character == "\\":
            escaped = self.escape(in_class=False)
            return _literal(escaped) if isinstance(escaped, int) else f"[{escaped}]"
        if self.strict and character in "]{}":
            raise _invalid(f"a lone {character} needs a backslash")
        return _literal(ord(character))

    def group(self, opening: str) -> _Piece:
        self.open_groups.append(opening)
        if len(self.open_groups) > MAX_NESTING:
            raise _invalid(f"the nesting limit is {MAX_NESTING}")
        inner = self.alternatives()
        self.next_character("a ( is not closed")
        self.open_groups.pop()
        return inner._replace(text=f"({opening}{inner.text})")

    def capture(self) -> _Piece:
        name = None
        if named := self.take(r"\?<([^>]*)>"):
            name = named[1]
            if not is_name(name) or self.names.count(name) > 1:
                raise _invalid(f"the group name '{name}' is not a name, or is used twice")
        elif self.take(r"\?"):
            raise _invalid("unknown kind of group")
        number = len(self.captures) + 1
        looks_around = any(opening[-1] in "=!" for opening in self.open_groups)
        self.captures.append(Capture(f"g{number}", name, [], looks_around))
        result = self.group(f"?P<g{number}>")
        self.closed.add(number)
        return result

    def reference(self) -> str | None:
        start = self.position
        if (self.strict or any(self.names)) and self.take("k"):
            named = self.take("<([^>]*)>")
            if not named or named[1] not in self.names:
                raise _invalid(r"\k names no group")
            number = self.names.index(named[1]) + 1
        elif (digits := self.take("[1-9][0-9]{0,8}")) and int(digits[0]) <= len(self.names):
            number = int(digits[0])
        else:
            self.position = start
            return None
        # A group that has captured nothing matches the empty string. A look-behind runs backwards.
        if number in self.closed or (self.backwards and number > len(self.captures)):
            return f"(?:(?(g{number})(?P=g{number})))"
        return "(?:)"

    def escape(self, in_class: bool) -> int | str:
        """One character's code, or the inside of a character class."""
        if found := self.take(r"u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})"):
            return ord(bytes.fromhex(found[1] + found[2]).decode("utf-16-be"))
        if found := self.take("x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})"):
            return int(found[1] or found[2], 16)
        if found := self.take("c([A-Za-z0-9_])" if in_class and not self.strict else "c([A-Za-z])"):
            return ord(found[1]) % 32
        if found := self.take("0(?![0-9])" if self.strict else "[0-3][0-7]{0,2}|[4-7][0-7]?"):
            return int(found[0], 8)
        if self.strict:
            if (found := self.take(r"u\{([0-9a-fA-F]+)\}")) and int(found[1], 16) <= _LAST_CHARACTER:
                return int(found[1], 16)
            if not found and (found := self.take(r"[pP]\{[A-Za-z0-9_=]+\}")):
                return "\\" + found[0]
        letter = self.next_character("it ends with a backslash")
        if letter in "dDwWsS":
            return _class_ranges(letter, self.folding)
        if letter in _CONTROLS or letter == "b":
            return _CONTROLS.get(letter, 8)
        if self.strict and letter not in "^$\\.*+?()[]{}|/" and not (in_class and letter == "-"):
            raise _invalid(f"unknown escape \\{letter}")
        if letter == "c":
            self.position -= 1
            return ord("\\")
        return ord(letter)

    def class_member(self) -> int | str:
        character = self.next_character("a [ is not closed")
        return self.escape(in_class=True) if character == "\\" else ord(character)

    def character_class(self) -> str:
        negated = self.take(r"\^")
        text = ""
        while not self.take(r"\]"):
            members = [self.class_member()]
            if self.take(r"-(?!\])"):
                low, high = members[0], self.class_member()
                if isinstance(low, int) and isinstance(high, int):
                    if low > high:
                        raise _invalid("a range in [] is out of order")
                    members = [low, "-", high]
                elif self.strict:
                    raise _invalid("a range in [] needs a character at each end")
                else:
                    members = [low, ord("-"), high]
            text += "".join(_literal(item) if isinstance(item, int) else item for item in members)
        if not text:
            return "(?s:.)" if negated else "(?:(?!))"
        return f"[^{text}]" if negated else f"[{text}]"


def translate(source: str, flags: str, meets_lookalikes: bool = False) -> Translation:
    """`meets_lookalikes` gives a slower pattern, for ignoring case in text that holds any of them."""
    if len(source) > MAX_SOURCE:
        raise _invalid(f"the limit is {MAX_SOURCE:,} characters")
    if len(set(flags)) < len(flags) or not set(flags) <= set("dgimsuy"):
        raise _invalid(f"the flags '{flags}' are not a choice from g, i, m, s, u and y")
    translator = _Translator(source, flags, meets_lookalikes)
    text, size, may_be_empty = translator.alternatives()
    if translator.position < len(source):
        raise _invalid("a ) closes nothing")
    return Translation(rf"\G(?:{text})" if "y" in flags else text, size, may_be_empty, translator.captures)
