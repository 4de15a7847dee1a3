"""A condition is an expression, or the `$name` of a predicate registered in code."""

from collections.abc import Callable, Mapping
from inspect import iscoroutine
from typing import Any

from flowstudio.engine.data import Scope, copy_data
from flowstudio.engine.resolve import FieldError, compile_source
from flowstudio.graph.fields import Kind

Predicate = Callable[[dict[str, Any]], object]


class Condition:
    __slots__ = ("_evaluate", "field", "predicate", "source")

    def __init__(self, source: str, field: str) -> None:
        self.source = source.strip()
        self.field = field
        self.predicate = self.source[1:] if self.source.startswith("$") else None
        self._evaluate = compile_source(source, Kind.CONDITION, field)

    def holds(self, scope: Scope, predicates: Mapping[str, Predicate]) -> bool:
        if self.predicate is None:
            answer: bool = self._evaluate(scope)
            return answer
        try:
            given = predicates[self.predicate](copy_data({"input": None, "steps": {}, "vars": {}, **scope}))
            if iscoroutine(given):  # which would always count as true
                given.close()
                raise TypeError("a predicate cannot be async")
            return bool(given)
        except Exception as error:
            raise FieldError(f"{self.source} raised {error!r}", self.field, self.source) from error
