import shutil

import pytest
from workspace import Workspace, study

from xstab.errors import XstabError
from xstab.stages.prune import prune
from xstab.store.attributions import StoredAttributions
from xstab.store.scores import read_scores
from xstab.store.tables import read_frame
from xstab.store.versions import Version
from xstab.store.weights import StoredModels


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("finished")).write(study()).run_here()


@pytest.fixture
def space(finished, tmp_path):
    return Workspace(shutil.copytree(finished.folder, tmp_path / "copy"))


def test_a_study_that_lost_its_manifest_keeps_its_files_under_any_config(space):
    (space.results / "s/manifest.json").unlink()
    before = space.stored()
    prune(space.results / "_store", space.plan())
    other = {"studies": {"t": study(dataset="adult")["studies"]["s"]}}
    with pytest.raises(XstabError, match="'s' has lost its manifest"):
        prune(space.results / "_store", space.write(other).plan())
    assert space.stored() == before

    shutil.rmtree(space.results / "s")
    prune(space.results / "_store", space.plan())
    assert not space.stored()


def test_a_damaged_manifest_stops_pruning(space):
    (space.results / "s/manifest.json").write_text('{"format_')
    with pytest.raises(XstabError, match=r"manifest\.json is damaged"):
        prune(space.results / "_store")


READERS = {
    "prepare": read_frame,
    "shift": lambda path: Version(path).held_out(),
    "train": StoredModels,
    "explain": lambda path: StoredAttributions(path)[0, 0],
    "score": read_scores,
}


@pytest.mark.parametrize("rule", READERS)
def test_a_stored_file_that_is_damaged_or_missing_is_named(space, rule):
    path = min(space.stored(f"{rule}/*"))
    whole = path.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:-1], whole[:30] + bytes(30) + whole[60:]):
        path.write_bytes(damaged)
        with pytest.raises(XstabError, match=f"{path.name} is damaged.*Delete it"):
            READERS[rule](path)
    path.unlink()
    with pytest.raises(XstabError, match=f"{path.name} is missing"):
        READERS[rule](path)
