import json
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from flowstudio.store import slices
from flowstudio.store.database import to_json

VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=6)
        | st.tuples(inner, inner, inner)
        | st.dictionaries(st.text(max_size=2) | st.integers(0, 3), inner, max_size=4)
    ),
)


@given(VALUES)
def test_slices_give_what_one_call_would(value):
    with mock.patch.object(slices, "SLICE", 2):
        assert slices.round_trip(value, to_json) == (to_json(value), json.loads(to_json(value)))
        assert slices.encode(value, to_json) == to_json(value)


def test_no_call_is_given_a_whole_table():
    sizes = []
    table = {"steps": {"read": {"rows": [{"n": n} for n in range(10 * slices.SLICE)]}}}
    text = slices.encode(table, lambda part: (sizes.append(len(to_json(part))), to_json(part))[1])
    assert max(sizes) < len(text) / 8
