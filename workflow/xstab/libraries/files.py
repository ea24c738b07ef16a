"""Models from files, and back. A file is unpickled only if its name says that it is a pickle."""

import pickle
import re
import sys
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xstab.data.rows import library_of
from xstab.errors import XstabError, gist, listing
from xstab.libraries import xgboost

PICKLES = {".joblib", ".pkl", ".pickle"}
PACKED = {".gz", ".bz2", ".xz", ".lzma", ".z"}
OTHER_MODELS = {".skops", ".pt2", ".pt", ".pth", ".ubj", ".json", ".onnx", ".model", ".bin", ".cbm"}
OWN_SUFFIXES = {"xgboost": ".json", "lightgbm": ".txt", "torch": ".pt2"}
RUNS_CODE = ("joblib", "torch.export")
LIBRARIES = {"sklearn": "scikit-learn", "xgboost": "XGBoost"}
SKLEARN_STAMP = re.compile(rb"_sklearn_version.{1,12}?(\d+\.\d+\.[\da-p]+)", re.S)
XGBOOST_STAMP = re.compile(rb"\x07version\[#L.{8}i(.)i(.)i(.)", re.S)  # in UBJSON
FORMATS = (
    "joblib (.joblib, .pkl), skops, XGBoost's JSON or UBJSON, LightGBM's text, CatBoost's .cbm, "
    "or torch.export"
)


def model_format(path: Path) -> str | None:
    """The kind of model that the file holds, or None if it may be a table."""
    try:
        with path.open("rb") as file:
            head = file.read(64)
    except OSError as error:
        raise XstabError(f"{path}: cannot read the file: {error.strerror}.") from None
    name = Path(path.name.lower())
    suffix = (name.with_suffix("") if name.suffix in PACKED else name).suffix
    members = _members(path) if head.startswith(b"PK") else set()
    if not head:
        raise XstabError(f"{path}: the file is empty. Save it again.")
    if "schema.json" in members:
        return "skops"
    if members & {"archive_format", "serialized_exported_program.json"}:
        return "torch.export"
    if "data.pkl" in members:
        raise XstabError(
            f"{path}: this is from torch.save or TorchScript. Use torch.export.save instead."
        )
    if head.lstrip().startswith(b"{") and (b"learner" in head or b"Config" in head):
        return "XGBoost"
    if head.split()[:1] == [b"tree"] and b"version=" in head:
        return "LightGBM"
    if head.startswith(b"CBM1"):
        return "CatBoost"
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


def model_suffix(model: Any) -> str:
    """The ending of the file that `save_model` writes: its library's own format, or joblib's."""
    return next((OWN_SUFFIXES[home] for home in library_of(model) & set(OWN_SUFFIXES)), ".joblib")


def save_model(model: Any, path: Path, columns: int) -> None:
    """`columns` is how many it takes, which a torch module is exported for."""
    suffix = model_suffix(model)
    if suffix == ".pt2":
        from xstab.libraries.torch_programs import export

        export(model, columns, path)
    elif suffix != ".joblib":
        getattr(model, "booster_", model).save_model(path)
    else:
        import joblib

        try:
            joblib.dump(model, path)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise XstabError(
                f"The model cannot be saved: {gist(error)} Define its functions at the top level "
                "of a module."
            ) from None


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
        name = LIBRARIES[module]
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
    if form == "joblib":
        import joblib

        return joblib.load(path)
    if form == "skops":
        import skops.io

        if unknown := sorted(set(skops.io.get_untrusted_types(file=path)) - set(trusted)):
            raise XstabError(
                f"it holds types that skops does not trust: {listing(unknown, most=50)}. "
                f"If you do, add: --trust {','.join(unknown)}"
            )
        return skops.io.load(path, trusted=list(trusted))
    if form == "XGBoost":
        return xgboost.load(path.read_bytes())
    if form == "CatBoost":
        import catboost

        return catboost.CatBoost().load_model(blob=path.read_bytes())
    if form == "LightGBM":
        import lightgbm

        # LightGBM aborts the process on a file that is cut short, or has Windows line ends.
        text = path.read_text(encoding="utf-8")
        if "\nend of trees" not in text:
            raise XstabError("this LightGBM file is cut short. Save or copy it again.")
        # Without the trees' offsets it reads them in turn, and a fault is an ordinary error.
        lines = [line for line in text.split("\n") if not line.startswith("tree_sizes=")]
        return lightgbm.Booster(model_str="\n".join(lines))
    import torch

    with path.open("rb") as file:
        return torch.export.load(file)
