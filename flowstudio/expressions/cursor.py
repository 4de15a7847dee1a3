"""The parser's place in a list of tokens, and what it says about a token that does not belong."""

from .errors import Fault
from .lexer import Token
from .limits import MAX_NESTING

_HINTS = {
    "=": "Expressions cannot assign. To compare, write ===",
    "++": "Expressions cannot change a value. Write + 1",
    "--": "Expressions cannot change a value. Write - 1",
    "&": "Unexpected '&'. Did you mean &&?",
    "|": "Unexpected '|'. Did you mean ||?",
    "and": "Unexpected 'and'. Did you mean &&?",
    "or": "Unexpected 'or'. Did you mean ||?",
    "/": "This regular expression is not closed",
    **dict.fromkeys("‘’“”", "Text needs straight quotes: ' or \""),
}


class Cursor:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.depth = 0
        self.rewind(0)

    def rewind(self, index: int) -> None:
        self.index = index
        self.token = self.tokens[index]

    def peek(self) -> Token:
        return self.tokens[min(self.index + 1, len(self.tokens) - 1)]

    def advance(self) -> Token:
        token = self.token
        self.rewind(self.index + 1)
        return token

    def accept(self, kind: str) -> bool:
        if self.token.kind != kind:
            return False
        self.advance()
        return True

    def expect(self, kind: str) -> Token:
        if self.token.kind != kind:
            raise self.unexpected(kind)
        return self.advance()

    def descend(self) -> None:
        if self.depth > MAX_NESTING:
            message = f"The nesting is too deep: the limit is {MAX_NESTING} levels"
            raise Fault(message, (self.token.start, self.token.end))
        self.depth += 1

    def arrow_ahead(self) -> bool:
        if self.token.kind != "(":
            return self.token.kind == "name" and self.peek().kind == "=>"
        depth = 0
        for index in range(self.index, len(self.tokens)):
            kind = self.tokens[index].kind
            depth += (kind == "(") - (kind == ")")
            if depth == 0:
                return self.tokens[index + 1].kind == "=>"
        return False

    def unexpected(self, wanted: str = "") -> Fault:
        token = self.token
        if token.kind == "error" and token.text[0] in "'\"`}":
            message = "This text has no closing quote"
        elif token.text in _HINTS and token.kind != "/":
            message = _HINTS[token.text]
        else:
            message = (
                "The expression ends too soon" if token.kind == "end" else f"Unexpected '{token.text[:40]}'"
            )
            if wanted:
                message += ": expected a name" if wanted == "name" else f": expected '{wanted}'"
        return Fault(message, (token.start, token.end))
