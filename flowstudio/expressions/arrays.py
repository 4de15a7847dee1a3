"""The methods of arrays. None changes its receiver."""

from collections.abc import Callable
from functools import cmp_to_key
from itertools import islice
from typing import Any

from .errors import Fault
from .limits import ITEMS_PER_UNIT, UNITS_PER_VISIT, allow_array, check_array, meter, release_string, spend
from .operators import sort_key
from .values import (
    PRIMITIVES,
    UNDEFINED,
    Array,
    Callback,
    describe,
    join,
    kind_of,
    scanned,
    strictly_equal,
    to_integer,
    to_number,
    to_string,
    truthy,
)

# Paying for each one would take as long as making it.
_COMPARISONS_PER_PAYMENT = 100
# For converting what a comparison gives, where that is no number.
_UNITS_PER_ODD_ORDER = 3


def _function(callback: Any, calls: int) -> Callable[..., Any]:
    """Pays for the calls beforehand, so that too many are refused at once."""
    if type(callback) is not Callback:
        raise Fault(f"Expected a function such as x => x.id, but got {describe(callback)}")
    spend(calls * callback.cost)
    return callback.call


def at(items: Any, index: Any = UNDEFINED, *_: Any) -> Any:
    position = to_integer(index)
    return items[position] if -len(items) <= position < len(items) else UNDEFINED


def sliced(items: Any, start: Any, end: Any) -> Any:
    return items[to_integer(start) : None if end is UNDEFINED else to_integer(end)]


def _slice(items: Any, start: Any = 0, end: Any = UNDEFINED, *_: Any) -> Array:
    result = Array(sliced(items, start, end))
    allow_array(len(result))
    return result


def extend(result: Array, items: Any) -> None:
    check_array(len(result) + len(items))
    if isinstance(items, str):
        spend(len(items))  # each character becomes a string of its own
    allow_array(len(items))
    result.extend(items)


def _concat(items: Any, *others: Any) -> Array:
    spend(2 * len(others))
    result = Array()
    for other in (items, *others):
        extend(result, other if kind_of(other) == "array" else (other,))
    return result


def _search(items: Any, wanted: Any, positions: range) -> int:
    found = -1
    spend(UNITS_PER_VISIT)
    if kind_of(wanted) in PRIMITIVES and not (type(wanted) is str and len(wanted) > 1000):
        cls = type(wanted)
        # Items of these types need no closer look unless the type is the wanted one.
        unlike = {str, bool, type(None), dict, list, *(() if kind_of(wanted) == "number" else (int, float))}
        if isinstance(wanted, str):
            wanted, cls = to_string(wanted), str
        for index in positions:
            item = items[index]
            if (
                item == wanted
                if type(item) is cls
                else type(item) not in unlike and strictly_equal(item, wanted)
            ):
                found = index
                break
        spend((len(positions) if found < 0 else positions.index(found)) // ITEMS_PER_UNIT)
        return found
    found = next((index for index in positions if strictly_equal(items[index], wanted)), -1)
    spend(len(positions) if found < 0 else positions.index(found))
    return found


def _index_of(items: Any, wanted: Any = UNDEFINED, start: Any = 0, *_: Any) -> int:
    return _search(items, wanted, range(len(items))[to_integer(start) :])


def _last_index_of(items: Any, wanted: Any = UNDEFINED, start: Any = -1, *_: Any) -> int:
    return _search(items, wanted, range(len(items))[to_integer(start) :: -1])


def _includes(items: Any, wanted: Any = UNDEFINED, start: Any = 0, *_: Any) -> bool:
    if type(wanted) is float and wanted != wanted:
        return any(type(item) is float and item != item for item in _slice(items, start))
    return _index_of(items, wanted, start) >= 0


def _join(items: Any, separator: Any = UNDEFINED, *_: Any) -> str:
    return join(items, "," if separator is UNDEFINED else to_string(separator))


def _flatten(result: Array, items: Any, depth: int) -> Array:
    if depth < 1:
        extend(result, items)
        return result
    spend(len(items) + UNITS_PER_VISIT)
    for item in items:
        if kind_of(item) == "array":
            _flatten(result, item, depth - 1)
        else:
            result.append(item)
    check_array(len(result))
    return result


def _flat(items: Any, depth: Any = UNDEFINED, *_: Any) -> Array:
    return _flatten(Array(), items, 1 if depth is UNDEFINED else to_integer(depth))


def _map(items: Any, callback: Any = UNDEFINED, *_: Any) -> Array:
    check_array(len(items))
    call = _function(callback, len(items))
    return Array([call(item, index, items) for index, item in enumerate(items)])


def _flat_map(items: Any, callback: Any = UNDEFINED, *_: Any) -> Array:
    return _concat((), *_map(items, callback))


def _filter(items: Any, callback: Any = UNDEFINED, *_: Any) -> Array:
    call = _function(callback, len(items))
    result = Array(
        [
            item
            for index, item in enumerate(items)
            if (keep := call(item, index, items)) is True or (keep is not False and truthy(keep))
        ]
    )
    check_array(len(result))
    return result


def _first(items: Any, callback: Any, verdict: bool) -> int:
    """Pays afterwards, since it may stop early; it goes no further than the meter could pay for."""
    call = _function(callback, 0)
    for index, item in enumerate(islice(items, meter.left // callback.cost + 1)):
        if truthy(call(item, index, items)) is verdict:
            spend((index + 1) * callback.cost)
            return index
    spend(len(items) * callback.cost)
    return -1


def _find(items: Any, callback: Any = UNDEFINED, *_: Any) -> Any:
    index = _first(items, callback, True)
    return UNDEFINED if index < 0 else items[index]


def _reduce(items: Any, callback: Any = UNDEFINED, *initial: Any) -> Any:
    call = _function(callback, len(items))
    if not initial and not items:
        raise Fault("reduce needs a starting value when the array is empty")
    total = initial[0] if initial else items[0]
    for index in range(0 if initial else 1, len(items)):
        before, total = total, call(total, items[index], index, items)
        if type(before) is str and type(total) is str and len(total) > len(before):
            release_string(len(before))
    return total


def _sort(items: Any, callback: Any = UNDEFINED, *_: Any) -> Array:
    allow_array(len(items))
    spend(UNITS_PER_VISIT + len(items) * (4 if callback is UNDEFINED else 1))
    result = Array([item for item in items if item is not UNDEFINED])
    if callback is UNDEFINED:
        result.sort(key=lambda item: sort_key(scanned(item)))
    else:
        call, unpaid = _function(callback, 0), 0

        def compare(first: Any, second: Any) -> Any:
            nonlocal unpaid
            unpaid += 1
            if unpaid == _COMPARISONS_PER_PAYMENT:
                unpaid = 0
                spend(_COMPARISONS_PER_PAYMENT * callback.cost)
            order = call(first, second)
            if type(order) is int or type(order) is float or type(order) is bool:
                return order
            spend(_UNITS_PER_ODD_ORDER)
            return to_number(order)

        result.sort(key=cmp_to_key(compare))
        spend(unpaid * callback.cost)
    result.extend([UNDEFINED] * (len(items) - len(result)))
    return result


def _reverse(items: Any, *_: Any) -> Array:
    allow_array(len(items))
    return Array(reversed(items))


METHODS: dict[str, Callable[..., Any]] = {
    "at": at,
    "concat": _concat,
    "includes": _includes,
    "indexOf": _index_of,
    "lastIndexOf": _last_index_of,
    "slice": _slice,
    "join": _join,
    "flat": _flat,
    "flatMap": _flat_map,
    "map": _map,
    "filter": _filter,
    "find": _find,
    "findIndex": lambda items, callback=UNDEFINED, *_: _first(items, callback, True),
    "some": lambda items, callback=UNDEFINED, *_: _first(items, callback, True) >= 0,
    "every": lambda items, callback=UNDEFINED, *_: _first(items, callback, False) < 0,
    "reduce": _reduce,
    "sort": _sort,
    "toSorted": _sort,
    "reverse": _reverse,
    "toReversed": _reverse,
}
