"""Models from files, and back. A file is unpickled only if its name says that it is a pickle."""

import pickle
import re
import sys
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xstab.errors import XstabError, gist, listing
from xstab.libraries.library import FileFormat
from xstab.libraries.recognise import LIBRARIES, library_for

PICKLES = {".joblib", ".pkl", ".pickle"}
PACKED = {".gz", ".bz2", ".xz", ".lzma", ".z"}
OTHER_MODELS = {".skops", ".pt2", ".pt", ".pth", ".ubj", ".json", ".onnx", ".model", ".bin", ".cbm"}
OWN_SUFFIXES = {
    each.file.name: each.file.suffix for each in LIBRARIES if each.file and each.file.suffix
}
RUNS_CODE = ("joblib", *(each.file.name for each in LIBRARIES if each.file and each.file.runs_code))
STAMPED = {"sklearn": "scikit-learn", "xgboost": "XGBoost"}
SKLEARN_STAMP = re.compile(rb"_sklearn_version.{1,12}?(\d+\.\d+\.[\da-p]+)", re.S)
XGBOOST_STAMP = re.compile(rb"\x07version\[#L.{8}i(.)i(.)i(.)", re.S)  # in UBJSON
FORMATS = (
    "joblib (.joblib, .pkl), skops, XGBoost's JSON or UBJSON, LightGBM's text, CatBoost's .cbm, "
    "ONNX, or torch.export"
)


def model_format(path: Path) -> str | None:
    """The kind of model that the file holds, or None if it may be a table."""
    try:
        with path.open("rb") as file:
            head = file.read(64)
    except OSError as error:
        raise XstabError(f"{path}: cannot read the file: {error.strerror}.") from None
    lower = Path(path.name.lower())
    suffix = (lower.with_suffix("") if lower.suffix in PACKED else lower).suffix
    members = _members(path) if head.startswith(b"PK") else set()
    if not head:
        raise XstabError(f"{path}: the file is empty. Save it again.")
    if "schema.json" in members:
        return "skops"
    for name, form in _formats().items():
        if form.holds(head, members):
            return name
    if "data.pkl" in members:
        raise XstabError(
            f"{path}: this is from torch.save or TorchScript. Use torch.export.save instead."
        )
    if suffix in PICKLES:
        return "joblib"
    if head.startswith(b"\x80"):
        raise XstabError(
            f"{path}: this is a pickle, and loading it would run its code. "
            "If you trust it, rename it to end in .joblib."
        )
    if suffix in OTHER_MODELS:
        raise XstabError(f"{path}: cannot read this as a model. Save it again as {FORMATS}.")
    return None


def load_model(path: Path, form: str, trusted: Sequence[str] = ()) -> tuple[Any, list[str]]:
    """The model, and a warning for each library that saved it in another version.

    `trusted` names the types that a skops file may hold, besides skops's own safe ones.
    """
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = _load(path, form, trusted)
        return model, [f"{path.name}: {each}" for each in _other_versions(path, form, caught)]
    except XstabError as error:
        raise XstabError(f"{path}: {error}") from None
    except ModuleNotFoundError as error:
        raise XstabError(
            f"{path}: loading it needs the module '{error.name}'. Install it, or add its folder "
            "to PYTHONPATH." + "".join(f" {each}" for each in _other_versions(path, form, caught))
        ) from None
    except Exception as error:
        cause = gist(error)
        hint = " ".join(_other_versions(path, form, caught)) or (
            "It may be damaged, or need other code or versions than are installed here."
        )
        raise XstabError(
            f"{path}: cannot read this as a {form} model ({type(error).__name__}: {cause}). {hint}"
        ) from None


def formats_for(model: Any) -> list[FileFormat]:
    """Those that a result is saved in: its library's own, if that has one, and joblib's."""
    library = library_for(model)
    if not (form := library.file) or not form.save:
        return [JOBLIB]
    if not library.can_be_pickled:
        return [form]
    return [JOBLIB, form] if form.after_pickle else [form, JOBLIB]


def save_pickle(model: Any, path: Path, columns: int = 0) -> None:
    import joblib

    try:
        joblib.dump(model, path)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise XstabError(
            f"The model cannot be saved: {gist(error)} Define its functions at the top level "
            "of a module."
        ) from None


def _load_pickle(path: Path) -> Any:
    import joblib

    return joblib.load(path)


JOBLIB = FileFormat(
    name="joblib",
    holds=lambda head, members: False,  # only a file's name says so
    load=_load_pickle,
    suffix=".joblib",
    save=save_pickle,
    opened=("joblib.load({file})", _load_pickle),
)


def _formats() -> dict[str, FileFormat]:
    return {library.file.name: library.file for library in LIBRARIES if library.file}


def _other_versions(path: Path, form: str, caught: list[warnings.WarningMessage]) -> list[str]:
    """From scikit-learn's warnings, and from the stamps in a pickle, which may fail before them."""
    saved = {
        ("sklearn", version)
        for each in caught
        if (version := getattr(each.message, "original_sklearn_version", None))
    }
    if form == "joblib":
        content = path.read_bytes()
        saved |= {("sklearn", found[1].decode()) for found in SKLEARN_STAMP.finditer(content)}
        stamps = XGBOOST_STAMP.finditer(content)
        saved |= {("xgboost", ".".join(str(ord(n)) for n in found.groups())) for found in stamps}
    sentences = []
    for module, version in sorted(saved):
        name = STAMPED[module]
        here = getattr(sys.modules.get(module), "__version__", version)
        if here != version:
            sentences.append(
                f"It was saved by {name} {version}, and this is {name} {here}, which may score it "
                f"differently. To be sure, install {name} {version}."
            )
    return sentences


def _members(path: Path) -> set[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {name.rpartition("/")[2] for name in archive.namelist()}
    except zipfile.BadZipFile:
        return set()


def _load(path: Path, form: str, trusted: Sequence[str]) -> Any:
    if form == "skops":
        import skops.io

        if unknown := sorted(set(skops.io.get_untrusted_types(file=path)) - set(trusted)):
            raise XstabError(
                f"it holds types that skops does not trust: {listing(unknown, most=50)}. "
                f"If you do, add: --trust {','.join(unknown)}"
            )
        return skops.io.load(path, trusted=list(trusted))
    return _formats().get(form, JOBLIB).load(path)
