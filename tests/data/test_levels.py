import pytest
from hypothesis import given
from hypothesis import strategies as st

from xstab.data.levels import Levels


@pytest.mark.parametrize(
    ("levels", "value", "found"),
    [
        (["New York", "Boston"], " new  YORK\u200b", "New York"),
        ([">50K", "<=50K"], "> 50k", ">50K"),
        (["A", "a"], "a", "a"),
        (["Ab", "aB"], "ab", None),
        (["1", "2"], 1.0, "1"),
        ([1, 2], " 2.0", 2),
        ([0.5, 1.5], "0.50", 0.5),
        (["007", "008"], 7, "007"),
        (["007", "008"], "7", None),
        (["007", "07"], 7, None),
        (["1.1", "2"], "1.10", None),
        ([False, True], "TRUE", True),
        ([False, True], "0", False),
        (["1", "true"], 1, "1"),
        (["x"], "y", None),
    ],
)
def test_which_level_a_value_stands_for(levels, value, found):
    assert repr(Levels(levels).find(value)) == repr(found)


@given(st.lists(st.text(max_size=3) | st.integers(-20, 20), unique=True))
def test_every_level_stands_for_itself(levels):
    assert [Levels(levels).find(level) for level in levels] == levels
