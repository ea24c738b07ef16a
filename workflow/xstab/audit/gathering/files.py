"""The models and tables of an audit, from their files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xstab.data.reading import read_table
from xstab.libraries.files import RUNS_CODE, load_model, model_format
from xstab.libraries.registry import Registered
from xstab.libraries.tables import Reader, read_rows

READ_LATER = ("reasons", "actions", "about", "explainer")  # by whatever takes them
NO_FEATURES = ("label", "weight", "exposure", "offset")


@dataclass(frozen=True)
class Loaded:
    parts: dict[str, Any]  # the models and tables, by their part in the audit
    notes: list[str]
    warnings: list[str]


def load_files(
    paths: Mapping[str, Path | Registered],
    columns: Mapping[str, list[str] | None],
    options: Mapping[str, Any],
    reading: dict[str, Any],
    trust: Sequence[str] = (),
) -> Loaded:
    """The models must come first, since a table is read as they were fitted on it.

    `columns` names the models other than twins, each with any list of its columns. `options` are
    the audit's, and `reading` those of `read_table`.
    """
    spare = [*(options.get("group") or ()), *filter(None, map(options.get, NO_FEATURES))]
    loaded: dict[str, Any] = {}
    readers, notes, warnings = [], [], []
    for name, path in paths.items():
        is_side = name in columns or name.startswith("twin")
        if not isinstance(path, Path):
            loaded[name] = path
            readers += [Reader(path.model, columns[name], spare)] if name in columns else []
        elif name in READ_LATER:
            loaded[name] = options[name] if name == "explainer" else path
        elif is_side and (form := model_format(path)):
            if form in RUNS_CODE:
                print(f"Loading {path} with {form}, which can run code in the file.")
            loaded[name], versions = load_model(path, form, trust)
            warnings += versions
            if name in columns:
                readers.append(Reader(loaded[name], columns[name], spare))
        else:
            settings = reading | {"types": {}} if is_side else reading
            is_other = name in ("train", "fit_on") or name.startswith("advice")
            if is_other and "types" in settings:  # it may lack typed columns
                present = read_table(path, **{k: v for k, v in settings.items() if k != "types"})
                own = {n: kind for n, kind in settings["types"].items() if n in present}
                settings = settings | {"types": own}
            users = readers[:1] if name == "train" else readers
            loaded[name] = read_rows(path, settings, options.get("id"), users)
            notes += loaded[name].attrs["notes"]
            warnings += loaded[name].attrs["warnings"]
    return Loaded(loaded, notes, list(dict.fromkeys(warnings)))
