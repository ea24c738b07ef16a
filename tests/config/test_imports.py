"""However a user's files import one another, they run, are stored, and count in the digest."""

import pickle
import shutil
import statistics
import subprocess
import sys

import numpy as np
import pytest
from own_code import judged, own_study

import xstab
from xstab.config.code import latest_scope, resolve
from xstab.libraries.packing import pack, pickled, unpack
from xstab.plan.digest import of_own

VALUE = "C = 1"
HERE = "import sys, pathlib\nhere = pathlib.Path(__file__).parent\n"
RETURNS = "\ndef f(): return C"
# The reference, and the files. In each, `f` returns the C of the file that holds VALUE.
LAYOUTS = {
    "sibling": ("m.py", {"m.py": "from helper import C" + RETURNS, "helper.py": VALUE}),
    "circle": (
        "m.py",
        {
            "m.py": "SEEN = []\nimport helper\ndef f(): return SEEN[0]",
            "helper.py": f"import m\n{VALUE}\nm.SEEN.append(C)",
        },
    ),
    "in a function": ("m.py", {"m.py": "def f():\n import aid\n return aid.C", "aid.py": VALUE}),
    "namespace": ("m.py", {"m.py": "from a.b.c import C" + RETURNS, "a/b/c.py": VALUE}),
    "module": (
        "a.m",
        {"a/__init__.py": "", "a/m.py": "from .c import *" + RETURNS, "a/c.py": VALUE},
    ),
    "relative": (
        "src/a/b/m.py",
        {
            "src/a/__init__.py": VALUE,
            "src/a/b/__init__.py": "",
            "src/a/b/m.py": "from .. import C" + RETURNS,
        },
    ),
    "relative in a namespace": (
        "my-models/m.py",
        {"my-models/m.py": "from .c import C" + RETURNS, "my-models/c.py": VALUE},
    ),
    "from the config's folder": (
        "a/m.py",
        {"a/m.py": "from b.c import C" + RETURNS, "b/c.py": VALUE},
    ),
    "importlib": (
        "m.py",
        {"m.py": "import importlib\ndef f(): return importlib.import_module('c').C", "c.py": VALUE},
    ),
    "computed name": (
        "m.py",
        {
            "m.py": "from importlib import import_module\n"
            "def f(name='c'): return import_module(f'parts.{name}').C",
            "parts/c.py": VALUE,
            "parts/broken.py": "print 1",
        },
    ),
    "sys.path": (
        "a/m.py",
        {
            "a/m.py": HERE
            + "sys.path.insert(0, str(here.parent / 'x' / 'lib'))\nfrom c import C"
            + RETURNS,
            "x/lib/c.py": VALUE,
        },
    ),
    "sys.path in a function": (
        "m.py",
        {
            "m.py": HERE + "def f():\n sys.path.append(f'{here}/lib')\n import c\n return c.C",
            "lib/c.py": VALUE,
        },
    ),
    "by path": (
        "m.py",
        {
            "m.py": HERE + "import runpy\nC = runpy.run_path(str(here / 'c.py'))['C']" + RETURNS,
            "c.py": VALUE,
        },
    ),
    "a sibling with a library's name": (
        "m.py",
        {"m.py": "def f():\n import statistics\n return statistics.C", "statistics.py": VALUE},
    ),
    "a file with the name of what it imports": (
        "statistics.py",
        {"statistics.py": f"import statistics\n{VALUE}\ndef f(): return statistics.mean([C])"},
    ),
    "a package with a library's name": (
        "code/m.py",
        {"code/__init__.py": "", "code/m.py": "from .c import C" + RETURNS, "code/c.py": VALUE},
    ),
    "dots in the name": ("m.v2.py", {"m.v2.py": VALUE + RETURNS}),
}


def write(folder, files, value=VALUE):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace(VALUE, value))
    return folder


def call(reference, folder):
    function = resolve(reference, folder)
    with latest_scope():
        return function()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_folder_has_its_own_modules_and_only_an_edit_to_them_counts(tmp_path, layout):
    reference, files = f"{LAYOUTS[layout][0]}:f", LAYOUTS[layout][1]
    one, two = write(tmp_path / "one", files), write(tmp_path / "two", files, "C = 2")
    path = list(sys.path)
    assert [call(reference, folder) for folder in (one, two, one)] == [1, 2, 1]
    assert (sys.path, sys.modules["statistics"]) == (path, statistics)
    assert not {"m", "c", "a", "helper"} & set(sys.modules)

    before = of_own(reference, one)
    assert before != of_own(reference, two)
    write(two, files | {"unrelated.py": "A = 1"}, f"{VALUE}  # a comment")
    assert before == of_own(reference, two)
    assert call(reference, write(one, files, "C = 3")) == 3


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_stored_function_keeps_its_code_when_the_files_change_or_go(tmp_path, layout):
    reference, files = f"{LAYOUTS[layout][0]}:f", LAYOUTS[layout][1]
    stored = []
    for number in (1, 2):
        folder = write(tmp_path / str(number), files, f"C = {number}")
        assert call(reference, folder) == number
        stored.append(pickled(resolve(reference, folder)))
    write(tmp_path / "1", files, "C = 3")
    shutil.rmtree(tmp_path / "2")
    assert [pickle.loads(each)() for each in stored] == [1, 2]


def test_files_that_swap_their_contents_count_as_edited(tmp_path):
    write(tmp_path, {"m.py": "import a, b", "a.py": "C = 4", "b.py": "C = 5"})
    before = of_own("m.py:f", tmp_path)
    assert before != of_own("m.py:f", write(tmp_path, {"a.py": "C = 5", "b.py": "C = 4"}))


@pytest.mark.parametrize("file", ["m.py", "code.py"])
def test_classes_reach_every_kind_of_worker(tmp_path, file):
    source = """
import multiprocessing, joblib, helper

class Part:
    def value(self):
        import late
        return helper.C + late.C

def f():
    found = joblib.Parallel(2)([joblib.delayed(Part.value)(Part())])
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            found += pool.map_async(Part.value, [Part()]).get(120)
    return found
"""
    write(tmp_path / "v", {file: source, "helper.py": VALUE, "late.py": "C = 10"})
    script = (
        "from pathlib import Path\nfrom xstab.config.code import *\n"
        f"f = resolve('v/{file}:f', Path())\nwith latest_scope(): print(f())"
    )
    said = subprocess.check_output([sys.executable, "-P", "-c", script], cwd=tmp_path, text=True)
    assert said == "[11, 11, 11]\n"


MODEL = """
import numpy as np
from sklearn.dummy import DummyClassifier

class Model(DummyClassifier):
    def predict_proba(self, rows):
        from helper import C
        return np.tile([1 - C / 10, C / 10], (len(rows), 1))
"""
OTHERS = """
def same(model, rows, labels):
    return model

def explain(score, rows, background):
    mine = score(rows)[0]
    from helper import C
    return np.full(rows.shape, mine + C)
"""


def test_a_model_and_an_explainer_in_one_job_each_have_their_own_helper(tmp_path):
    write(tmp_path / "v1", {"m.py": MODEL, "helper.py": VALUE, "u.py": OTHERS})
    write(tmp_path / "v2", {"m.py": MODEL + OTHERS, "helper.py": "C = 2"})
    space = own_study(
        tmp_path,
        models={"m": {"kind": "v1/m.py:Model"}},
        updates={"near": {"kind": "v1/u.py:same"}, "far": {"kind": "v2/m.py:same"}},
        explainers={"e": {"kind": "v2/m.py:explain", "rows": 3, "target": "probability"}},
    ).run_here()
    shutil.rmtree(tmp_path / "v1")
    for update in ("near", "far"):
        found = xstab.load_attributions(space.results, "s", update=update)
        np.testing.assert_allclose(found["income"], 2.1, rtol=1e-6)
        model = xstab.load_model(space.results, "s", model="m", update=update)
        np.testing.assert_allclose(model.predict_proba(judged(space))[:, 1], 0.1)


def test_a_model_is_stored_with_its_code_even_if_that_is_on_the_path(tmp_path, monkeypatch):
    write(tmp_path, {"on_the_path.py": f"class Model:\n {VALUE}"})
    monkeypatch.syspath_prepend(tmp_path)
    stored = pack(resolve("on_the_path:Model", tmp_path)(), lambda copy: True)
    (tmp_path / "on_the_path.py").unlink()
    sys.modules.pop("on_the_path", None)
    assert unpack(stored).C == 1
