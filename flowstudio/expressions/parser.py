"""A Pratt parser for expressions."""

from collections.abc import Callable
from typing import Any

from .cursor import Cursor
from .errors import Fault, unknown
from .lexer import Token
from .library import CALLBACK_POSITIONS, FUNCTIONS, GLOBAL_NAMES, METHODS
from .literals import CONSTANTS, number_value, string_value
from .regexp_syntax import translate
from .syntax import Node, static_key
from .values import BLOCKED_KEYS, RegExp, blocked, to_string

_POWERS = {
    "??": 1,
    "||": 1,
    "&&": 2,
    "==": 3,
    "!=": 3,
    "===": 3,
    "!==": 3,
    "<": 4,
    "<=": 4,
    ">": 4,
    ">=": 4,
    "+": 5,
    "-": 5,
    "*": 6,
    "/": 6,
    "%": 6,
}
_LOGICAL = ("??", "||", "&&")
_RESERVED = frozenset(
    {"new", "this", "function", "delete", "void", "in", "instanceof", "await", "import", "class", "typeof"}
)
_MISPLACED_FUNCTION = "A function can only be the callback of a method such as map or filter"


class Parser(Cursor):
    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(tokens)
        self.parameters: dict[str, int] = {}
        self.slots = 0

    def node(self, kind: str, value: Any, children: list[Node], start: int) -> Node:
        return Node(kind, value, tuple(children), (start, self.tokens[self.index - 1].end))

    def whole(self) -> Node:
        if self.token.kind == "end":
            raise Fault("The expression is empty", (self.token.start, self.token.end))
        tree = self.expression()
        if self.token.kind != "end":
            raise self.unexpected()
        return tree

    def expression(self) -> Node:
        start = self.token.start
        self.descend()
        tree = self.binary(0)
        if self.accept("?"):
            chosen = self.expression()
            self.expect(":")
            tree = self.node("conditional", None, [tree, chosen, self.expression()], start)
        if self.token.kind == "=>":
            raise Fault(_MISPLACED_FUNCTION, (start, self.token.end))
        self.depth -= 1
        return tree

    def binary(self, floor: int) -> Node:
        start = self.token.start
        left = self.operand()
        logical = ""
        while (power := _POWERS.get(self.token.kind, 0)) > floor:
            first = self.token.kind
            symbols, operands = [], [left]
            while _POWERS.get(self.token.kind) == power:
                symbol = self.advance()
                if symbol.kind in _LOGICAL:
                    if logical and (logical == "??") != (symbol.kind == "??"):
                        raise Fault("Use brackets to mix ?? with && or ||", (symbol.start, symbol.end))
                    logical = symbol.kind
                symbols.append(symbol.kind)
                operands.append(self.binary(_POWERS["&&"] if symbol.kind == "??" else power))
            if first in _LOGICAL:
                left = self.node("logical", first, operands, start)
            else:
                left = self.node("binary", tuple(symbols), operands, start)
        return left

    def operand(self) -> Node:
        token = self.token
        if token.text in ("!", "-", "+", "typeof"):
            self.advance()
            self.descend()
            inner = self.operand() if self.token.text in ("!", "-", "+", "typeof") else self.access()
            self.depth -= 1
            if self.token.kind == "**":
                message = f"Use brackets: ({token.text} a) ** b or {token.text} (a ** b)"
                raise Fault(message, (token.start, self.token.end))
            return self.node("unary", token.text, [inner], token.start)
        base = self.access()
        if not self.accept("**"):
            return base
        self.descend()
        exponent = self.operand()
        self.depth -= 1
        return self.node("binary", ("**",), [base, exponent], token.start)

    def access(self) -> Node:
        start = self.token.start
        chain = [self.primary()]
        while self.token.kind in (".", "?.", "[", "("):
            mark = self.token
            style = self.advance().kind if mark.kind in (".", "?.") else ""
            if style != "." and self.token.kind == "(":
                chain[-1] = self.method(chain[-1])
                continue
            if style != "." and self.accept("["):
                key, style = self.expression(), style + "["
                self.expect("]")
            else:
                name = self.expect("name")
                key = self.node("constant", name.text, [], name.start)
            chain.append(self.node("member", style, [key], mark.start))
            if static_key(chain[-1]) in BLOCKED_KEYS:
                raise blocked(key.value).at(key.extent)
        return chain[0] if len(chain) == 1 else self.node("access", None, chain, start)

    def method(self, callee: Node) -> Node:
        name = static_key(callee)
        if not isinstance(name, str):
            raise Fault("Only a built-in function or method, written by name, can be called", callee.extent)
        extent = callee.children[0].extent
        if name not in METHODS:
            raise unknown("method", name, METHODS, extent)
        return Node("method", name, tuple(self.arguments(name)), extent)

    def primary(self) -> Node:
        token = self.token
        if token.kind == "name":
            return self.name()
        if self.accept("number"):
            return self.node("constant", number_value(token), [], token.start)
        if self.accept("string"):
            return self.node("constant", string_value(token), [], token.start)
        if self.accept("regex"):
            source, _, flags = token.text[1:].rpartition("/")
            try:
                translate(source, flags)
            except Fault as fault:
                raise fault.at((token.start, token.end)) from None
            return self.node("constant", RegExp(source, flags), [], token.start)
        if token.kind == "template" and token.text[0] == "`":
            return self.template_literal()
        if self.arrow_ahead():
            raise Fault(_MISPLACED_FUNCTION, (token.start, token.end))
        if self.accept("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if self.accept("["):
            return self.node("array", None, self.listed("]", self.expression), token.start)
        if self.accept("{"):
            return self.node("object", None, self.listed("}", self.pair), token.start)
        raise self.unexpected()

    def name(self) -> Node:
        token = self.token
        if token.text in _RESERVED:
            raise Fault(f"'{token.text}' is not available in expressions", (token.start, token.end))
        if token.text in GLOBAL_NAMES and token.text not in self.parameters:
            function = self.function()
            if self.token.kind == "?." and self.peek().kind == "(":
                self.advance()
            if self.token.kind != "(":
                raise Fault(f"{function.value} is a function: write {function.value}(...)", function.extent)
            return Node("call", function.value, tuple(self.arguments(function.value)), function.extent)
        self.advance()
        if token.text in self.parameters:
            return self.node("parameter", self.parameters[token.text], [], token.start)
        if token.text in CONSTANTS:
            return self.node("constant", CONSTANTS[token.text], [], token.start)
        if self.token.kind == "(":
            raise unknown("function", token.text, FUNCTIONS, (token.start, token.end))
        return self.node("root", token.text, [], token.start)

    def function(self) -> Node:
        first = self.advance()
        name = first.text
        if self.token.kind in (".", "?.") and self.peek().kind == "name":
            self.advance()
            name += "." + self.advance().text
        elif self.token.kind == "[" and self.peek().kind == "string":
            self.advance()
            name += "." + string_value(self.advance())
            self.expect("]")
        function = self.node("function", name, [], first.start)
        if name not in FUNCTIONS:
            raise unknown("function", name, FUNCTIONS, function.extent)
        return function

    def template_literal(self) -> Node:
        start = self.token.start
        pieces = []
        while True:
            token = self.advance()
            pieces.append(self.node("constant", string_value(token), [], token.start))
            if token.text.endswith("`"):
                return self.node("text", None, pieces, start)
            pieces.append(self.expression())
            if self.token.kind != "template" or self.token.text[0] != "}":
                raise self.unexpected("}")

    def listed(
        self, closing: str, item: Callable[[], Node], spread: Callable[[], Node] | None = None
    ) -> list[Node]:
        items = []
        while not self.accept(closing):
            start = self.token.start
            if self.accept("..."):
                items.append(self.node("spread", None, [(spread or self.expression)()], start))
                if spread and self.token.kind != closing:
                    raise self.unexpected(closing)
            else:
                items.append(item())
            if self.token.kind != closing and not self.accept(","):
                raise self.unexpected(closing)
        return items

    def key(self) -> Node:
        token = self.token
        if self.accept("["):
            key = self.expression()
            self.expect("]")
            return key
        if token.kind in ("string", "number"):
            return self.node("constant", to_string(self.primary().value), [], token.start)
        return self.node("constant", self.expect("name").text, [], token.start)

    def pair(self, value: Callable[[], Node] | None = None) -> Node:
        token = self.token
        shorthand = token.kind == "name" and self.peek().text in (",", "}", "=")
        if shorthand and token.text not in ("true", "false", "null"):
            key = Node("constant", token.text, (), (token.start, token.end))
        else:
            key = self.key()
            self.expect(":")
        return self.node("pair", None, [key, (value or self.expression)()], token.start)

    def arguments(self, name: str) -> list[Node]:
        self.expect("(")
        position = CALLBACK_POSITIONS.get(name)
        items = self.listed(")", self.expression if position is None else self.argument)
        for index, item in enumerate(items):
            if item.kind in ("arrow", "function") and (
                index != position or any(earlier.kind == "spread" for earlier in items[:index])
            ):
                raise Fault(f"{name} does not take a function here", item.extent)
        return items

    def argument(self) -> Node:
        if self.arrow_ahead():
            return self.arrow()
        if self.token.text in GLOBAL_NAMES and self.token.text not in self.parameters:
            before = self.index
            function = self.function()
            if self.token.kind in (",", ")"):
                return function
            self.rewind(before)
        return self.expression()

    def arrow(self) -> Node:
        start = self.token.start
        outer, first_slot = self.parameters, self.slots
        self.parameters = dict(outer)

        def target() -> Node:
            token = self.token
            if token.kind in ("[", "{"):
                self.advance()
                self.descend()
                if token.kind == "[":
                    pattern = self.node("array", None, self.listed("]", element, target), token.start)
                else:
                    pairs = self.listed("}", lambda: self.pair(with_default), target)
                    pattern = self.node("object", None, pairs, token.start)
                self.depth -= 1
                return pattern
            name = self.expect("name").text
            if name in _RESERVED or name in CONSTANTS or self.parameters.get(name, -1) >= first_slot:
                raise Fault(f"'{name}' cannot be a parameter here", (token.start, token.end))
            self.parameters[name] = self.slots
            self.slots += 1
            return self.node("parameter", self.parameters[name], [], token.start)

        def with_default() -> Node:
            bound = target()
            if self.token.text != "=":
                return bound
            self.advance()
            return self.node("default", None, [bound, self.expression()], bound.extent[0])

        def element() -> Node:
            return self.node("hole", None, [], self.token.start) if self.token.kind == "," else with_default()

        targets = self.listed(")", with_default, target) if self.accept("(") else [target()]
        pattern = self.node("array", None, targets, start)
        self.expect("=>")
        if self.token.kind == "{":
            message = "A function's body is one expression. To return an object, write x => ({ ... })"
            raise Fault(message, (self.token.start, self.token.end))
        body = self.expression()
        self.parameters = outer
        return self.node("arrow", None, [pattern, body], start)
