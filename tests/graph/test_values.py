from hypothesis import given
from hypothesis import strategies as st

from flowstudio.graph.values import difference

LOOK_ALIKES = [[] for _ in range(8)]
places = st.lists(st.integers(0, 7), unique=True)


@given(places, places)
def test_the_difference_of_two_lists_goes_by_identity_and_not_by_place(before, after):
    gone, come = difference([LOOK_ALIKES[at] for at in before], [LOOK_ALIKES[at] for at in after])
    assert list(map(id, gone)) == [id(LOOK_ALIKES[at]) for at in before if at not in after]
    assert list(map(id, come)) == [id(LOOK_ALIKES[at]) for at in after if at not in before]
