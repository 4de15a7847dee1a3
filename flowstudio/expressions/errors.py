"""The error that callers see, and the one that travels inside the package until its source is known."""

from collections.abc import Iterable


class ExpressionError(Exception):
    """`column` counts from 1 along `source`; `source[column - 1 : end]` is the text at fault."""

    def __init__(self, message: str, source: str = "", column: int = 1, end: int | None = None) -> None:
        super().__init__(message, source, column, end)
        self.message = message
        self.source = source
        self.column = column
        self.end = len(source) if end is None else end

    def __str__(self) -> str:
        return f"{self.message} (column {self.column})"


class Fault(Exception):
    def __init__(self, message: str, span: tuple[int, int] | None = None) -> None:
        self.message = message
        self.span = span

    def at(self, span: tuple[int, int]) -> "Fault":
        """The innermost position is the most precise, so the first one given stays."""
        self.span = self.span or span
        return self


# What running or parsing an expression may raise, for `public_error` to explain.
FAULTS = (Fault, RecursionError, MemoryError)


def public_error(fault: Fault | RecursionError | MemoryError, source: str) -> ExpressionError:
    if isinstance(fault, MemoryError):
        return ExpressionError("The expression needs more memory than there is", source)
    if isinstance(fault, RecursionError):
        return ExpressionError("The nesting is too deep, or a value contains itself", source)
    start, end = fault.span or (0, len(source))
    return ExpressionError(fault.message, source, start + 1, end)


def unknown(what: str, name: str, valid: Iterable[str], span: tuple[int, int]) -> Fault:
    from difflib import get_close_matches

    by_lower = {candidate.lower(): candidate for candidate in sorted(valid)}
    message = f"Unknown {what} '{name}'"
    if nearest := get_close_matches(name.lower(), by_lower, n=1, cutoff=0.5):
        message += f". Did you mean '{by_lower[nearest[0]]}'?"
    elif 0 < len(by_lower) <= 12:
        message += f". Available here: {', '.join(by_lower.values())}"
    elif nearest := get_close_matches(name.lower(), by_lower, n=1, cutoff=0):
        message += f". The nearest is '{by_lower[nearest[0]]}'"
    return Fault(message, span)
