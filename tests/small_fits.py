import pytest

from xstab.stabilising.problem import Course


@pytest.fixture(autouse=True, scope="module")
def small_fits():
    """The same methods, on fewer rows and in fewer steps."""
    others = Course((3,), labels=0.3), Course((3,), old=0.35)
    sizes = {
        "problem": {"FEWEST_ROWS": 1500, "ANCHORS": 400, "SAMPLED_ANCHORS": 150, "BACKGROUND": 200},
        "judge": {"SAMPLED_ROWS": 40},
        "networks": {"FIRST_STEPS": 150, "STEPS": 40},
        "methods": {"REFITS": (Course((0.3, 1, 3, 30)), *others)},
    }
    with pytest.MonkeyPatch.context() as patch:
        for module, constants in sizes.items():
            for name, value in constants.items():
                patch.setattr(f"xstab.stabilising.{module}.{name}", value)
        yield
