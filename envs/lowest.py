"""Print the lower bound of each of xstab's requirements as a pin, for `make test-lowest`.

A resolver that is asked for the lowest versions quietly takes a higher one where a bound cannot
be met. With pins, such a bound is an error.
"""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = [
    each for name, own in project["optional-dependencies"].items() if name != "dev" for each in own
]
for requirement in project["dependencies"] + extras:
    print("==".join(re.match(r"([\w-]+)[^>]*>=([\d.]+)", requirement).groups()))
print("polars<2")  # only the tests need it, and the lowest scikit-learn cannot read a later one
