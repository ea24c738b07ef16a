"""Which lines of a made-up package count in the digest of one of its functions."""

import ast
import gc
import re

import pytest

from xstab.config.bundle import PACKAGE
from xstab.plan import reach, source

# The 1 on a line that is marked `counts` can matter to `job:run`, and on an `idle` line it cannot.
FILES = {
    "__init__.py": "__version__ = '1'  # idle\ndef __getattr__(name): return 1  # idle",
    "lazy.py": "def __getattr__(name): return 1  # counts",
    "job.py": """
import xstab
import xstab.deep.dotted
from typing import TYPE_CHECKING
from numpy import log1p as log  # counts
from numpy import expm1  # idle
from xstab import by_attribute, front, lazy, scanned, shapes
from xstab.front import renamed as again
from xstab.table import TABLE
if TYPE_CHECKING:
    from xstab.typed import Only

LIMIT = 1  # counts
LIMIT += 1  # counts
SPARE = 1  # idle

def run(
    job: "Only[1]",  # idle
    size=1,  # counts
) -> Only:
    "Says 1."  # idle
    # And 1.  # idle
    import torch
    from xstab.late import late
    side: "int1" = "old"  # idle
    shape = shapes.Shape()
    torch.save(xstab.__version__)
    getattr(shape, "by_string"), getattr(shape, f"{side}_scores"), shapes.Net, shapes.Checked
    getattr(by_attribute, job), front.used, again, scanned.every, xstab.deep.dotted.VALUE
    resolve("xstab.named:function"), load(f"xstab.plugins.{job}"), render("page.html")
    return log(LIMIT), lazy.made, shapes.__doc__, late(), shape.area(), TABLE

def other():
    return 1, SPARE, expm1  # idle
""",
    "typed.py": "print(1)  # idle\nclass Only: pass",
    "late.py": """
import os
from xstab import table
os.environ["THREADS"] = "1"  # counts
def late(): return 1  # counts
def early(): return 1  # idle
""",
    "deep/__init__.py": "print(1)  # counts",
    "deep/dotted.py": "VALUE = 1  # counts\nOTHER = 1  # idle",
    "by_attribute.py": "def anything(): return 1  # counts",
    "front/__init__.py": """
from xstab.front import back, entries
from xstab.front.back import used, unused, original as renamed
""",
    "front/back.py": """
def used(): return 1  # counts
def original(): return 1  # counts
def unused(): return 1  # idle
""",
    "table.py": "TABLE = {}\ndef register(each): TABLE[each] = 1  # counts",
    "front/entries.py": """
from xstab.table import TABLE, register
register(1)  # counts
ENTRY = register(1)  # counts
TABLE["set"] = 1  # counts
TABLE |= {"merged": 1}  # counts
@register
def decorated(): return 1  # counts
""",
    "named.py": "def function(): return 1  # counts\ndef another(): return 1  # idle",
    "plugins/__init__.py": "",
    "plugins/first.py": "def anything(): return 1  # counts",
    "scanned/__init__.py": "def every(): return iter_modules(__path__)",
    "scanned/first.py": "def anything(): return 1  # counts",
    "shapes.py": """
from dataclasses import dataclass
from pydantic import BaseModel
from torch import nn

class Base:
    def area(self): return 1  # counts
    def forward(self): return 1  # idle

@dataclass
class Shape(Base):
    sides: "int1" = 3  # idle
    corners: int = 1  # counts
    def __len__(self): return 1  # counts
    def by_string(self): return 1  # counts
    def old_scores(self): return 1  # counts
    def in_template(self): return 1  # counts
    def predict(self): return 1  # counts
    def save(self): return self.to_html(1)  # idle
    def to_html(self):
        from xstab.chart import chart
        return chart(1), "chart.html"  # idle

class Mixin:
    def backward(self): return 1  # counts

class Net(Mixin, nn.Module):
    def extra_repr(self): return 1  # counts

class Checked(BaseModel):
    size: Annotated[int, Field(ge=1)]  # counts

class Unmade:
    def area(self): return 1  # idle
""",
    "chart.py": "print(1)  # idle\ndef chart(): return 1  # idle",
    "templates/page.html": '{% include "style.css" %}{{ shape.in_template() }} 1  # counts',
    "templates/style.css": "1  # counts",
    "templates/chart.html": "1  # idle",
}
MARKED = [
    (name, line)
    for name, text in FILES.items()
    for line in text.splitlines()
    if line.endswith(("# counts", "# idle"))
]


def forget():
    for each in (source.modules, source.data_files, reach.code_of):
        each.cache_clear()
    with reach.reading_source():
        pass


@pytest.fixture
def code_of(tmp_path, monkeypatch):
    def written(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        forget()
        return reach.code_of("xstab.job:run")

    monkeypatch.setattr(source, "PACKAGE", tmp_path)
    yield written
    forget()


@pytest.mark.parametrize(("name", "line"), MARKED)
def test_an_edit_changes_the_digest_just_if_it_can_matter(code_of, name, line):
    assert "1" in line
    edited = {name: FILES[name].replace(line, line.replace("1", "2"))}
    assert (code_of(FILES) != code_of(edited)) == line.endswith("# counts")


def test_the_order_of_statements_counts_and_their_lines_do_not(code_of):
    lines = ["X = 3", "X += 1", "X *= 2", "def run(): return X"]
    first = code_of(FILES | {"job.py": "\n".join(lines)})
    assert code_of({"job.py": "\n\n\n".join(lines)}) == first
    assert code_of({"job.py": "\n".join(lines[at] for at in (0, 2, 1, 3))}) != first


def test_the_packages_are_those_imported_on_the_way(code_of):
    packages = code_of(FILES | {"chart.py": "import seaborn", "typed.py": "import scipy"})[1]
    assert packages == {"xstab", "typing", "numpy", "torch", "os", "dataclasses", "pydantic"}


def test_the_collector_runs_again_after_an_error():
    with pytest.raises(KeyError), reach.reading_source():
        raise KeyError
    assert gc.isenabled()


def test_xstab_finds_its_own_code_only_in_ways_that_a_digest_follows():
    hidden = re.compile(r"\b(globals\(\)|__subclasses__|__init_subclass__|async def)")
    for path in PACKAGE.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        imports = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.ImportFrom)]
        assert not any(each.level or each.names[0].name == "*" for each in imports), path
        assert not hidden.search(text), path
