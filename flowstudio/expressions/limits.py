"""The caps on one evaluation, and the meter that counts its work."""

import threading

from .errors import Fault

MAX_SOURCE = 10_000  # A pasted document would stall the editor, which checks on every key.
MAX_NESTING = 100  # Deeper source would overflow Python's stack.
MAX_STRING = 50_000_000  # A string doubled in a reduce would fill memory.
MAX_ARRAY = 2_000_000  # So would an array.
MAX_WORK = 5_000_000  # Nested callbacks, or a walk over [a, a] nested forty times, would never end.
MAX_REGEX_SECONDS = 1.0  # A pattern that backtracks exponentially would hang the run.
CACHE_SIZE = 4096  # A service fed ever new expressions would keep them all.

# A unit of work is about one short callback. Work is counted, not timed, so that a replay decides alike.
# Bulk operations run in C, so they get this much for one unit.
CHARACTERS_PER_UNIT = 256
NEW_CHARACTERS_PER_UNIT = 40  # fewer, since a string that is built may also be kept
ITEMS_PER_UNIT = 8
# What a walk pays to enter an array or object, besides a unit an item.
UNITS_PER_VISIT = 4
# What an operator pays when its operands must first be converted.
UNITS_PER_COERCION = 6


class _Meter(threading.local):
    left = MAX_WORK


# An evaluation never yields, so one counter a thread serves; each evaluation refills it.
meter = _Meter()


def spend(units: int) -> None:
    meter.left = left = meter.left - units
    if left < 0:
        raise Fault(f"The expression does too much work: the limit is {MAX_WORK:,} units")


def allow_string(length: int) -> None:
    """Pays for a string of this length, before it is built where that is possible."""
    if length >= CHARACTERS_PER_UNIT:
        check_string(length)
        spend(length // NEW_CHARACTERS_PER_UNIT)


def release_string(length: int) -> None:
    """Gives back what was paid for keeping a string, once it is known to be dropped."""
    if length >= CHARACTERS_PER_UNIT:
        meter.left += length // NEW_CHARACTERS_PER_UNIT - length // CHARACTERS_PER_UNIT


def check_string(length: int) -> None:
    if length > MAX_STRING:
        raise Fault(f"The string is too long: the limit is {MAX_STRING:,} characters")


def allow_array(length: int) -> None:
    if length >= ITEMS_PER_UNIT:
        check_array(length)
        spend(length // ITEMS_PER_UNIT)


def check_array(length: int) -> None:
    if length > MAX_ARRAY:
        raise Fault(f"The array is too long: the limit is {MAX_ARRAY:,} items")
