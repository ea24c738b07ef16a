"""The work of a command that takes models and a table: read them, and report the result."""

import argparse
import json
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from xstab.cli.flags import NAMES, limits_of, reading_settings, with_flags, with_reading_flags
from xstab.errors import XstabError
from xstab.plan.digest import checksum

if TYPE_CHECKING:
    from xstab.advice.result import Advice
    from xstab.audit.result import Comparison
    from xstab.libraries.registry import Registered
    from xstab.stabilising.result import Stabilised

Result: TypeAlias = "Comparison | Stabilised | Advice"
Sources: TypeAlias = "dict[str, Path | Registered]"
MODELS = ("old", "new", "twin", "model", "earlier")  # what the names of their parts begin with
T = TypeVar("T")


@dataclass(frozen=True)
class Inputs:
    arguments: dict[str, Any]  # of `compare`, with models and tables for files
    paths: dict[str, Path]
    notes: list[str]
    warnings: list[str]

    def given_to(self, function: Callable[..., T], **more: Any) -> T:
        try:
            return function(**self.arguments, **more)
        except XstabError as error:  # another version of a library is a likely cause
            raise XstabError(" ".join([str(error), *self.warnings])) from None

    def noted(self, audit: "Comparison") -> "Comparison":
        """The audit, with what is known of the files."""
        files = {f"{path} ({name})": checksum(path) for name, path in self.paths.items()}
        return replace(
            audit,
            settings=audit.settings | {"files": {n: str(path) for n, path in self.paths.items()}},
            statements={"Files": f"{', '.join(files)}.", **audit.statements},
            warnings=[with_flags(warning) for warning in (*self.warnings, *audit.warnings)],
            notes=audit.notes + self.notes,
            provenance=audit.provenance | {"checksums": files},
        )


def report(work: Callable[[], Result], args: argparse.Namespace) -> int:
    """Do the work, save its result and print it. The exit status is returned."""
    try:
        with redirect_stdout(sys.stderr):  # a model's chatter must not spoil the JSON
            result = work()
            page = result.save(args.out)
            if getattr(args, "mlflow", False):
                _log(result)
        text = json.dumps(result.to_dict(), indent=1) if args.json else f"{result}\n\nSee {page}"
        print(text, flush=True)
    except XstabError as error:
        raise XstabError(with_reading_flags(with_flags(str(error)))) from None
    except OSError:
        raise
    except (Exception, SystemExit) as error:  # left alone, Python would exit 1, like a missed gate
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        raise XstabError(f"Unexpected {type(error).__name__} in {where}: {error}") from error
    return 0 if result.passed else 1


def _log(result: Any) -> None:
    """After it is saved, so that a failure here loses nothing."""
    from xstab.audit.tracking import log_run

    model = result.model if getattr(result, "is_new", False) else None
    print(
        f"Logged to MLflow as the run {log_run(result, getattr(result, 'audit', result), model)}."
    )


def read_inputs(
    args: argparse.Namespace,
    tables: dict[str, str | None] | None = None,
    outputs: Sequence[str] = (),
) -> Inputs:
    """`tables` are further files to read, and `outputs` further files that may be written."""
    from xstab.advice.issued import is_saved
    from xstab.advice.result import PLANS
    from xstab.audit.gate import checked_limits
    from xstab.audit.tracking import check_tracking
    from xstab.config.audit import check_adverse

    under, over = limits_of(args.fail_under, "under", max), limits_of(args.fail_over, "over", min)
    checked_limits(under, over)
    check_adverse(args.adverse)
    if args.mlflow:
        check_tracking()
    sources = _sources(args, tables or {})
    paths = only_files(sources)
    _check_folder(args, paths.values(), outputs)

    columns = {"old": args.old_columns, "new": args.new_columns}
    saved = {name: path for name, path in paths.items() if _is_advice(name) and is_saved(path)}
    files = {name: each for name, each in sources.items() if name not in saved}
    loaded, notes, warnings = load_files(files, args, columns)
    advice = [saved.get(name) or loaded.pop(name) for name in paths if _is_advice(name)]
    loaded["advice"], paths = (
        advice or None,
        paths | {n: f / PLANS for n, f in saved.items() if f.is_dir()},
    )
    given = {name: value for name in NAMES if (value := getattr(args, name, None)) is not None}
    twins = [loaded.pop(name) for name in sources if name.startswith("twin")]
    given.pop("twin", None)
    given["adverse"] = adverse_of(args.adverse, loaded["old"])
    given |= {"gate_on": args.gate_on, "page_rows": not args.no_page_rows, "twins": twins}
    given |= {"fail_under": under, "fail_over": over, "progress": not args.quiet}
    return Inputs(given | loaded, paths, notes, warnings)


def _is_advice(name: str) -> bool:
    return name.startswith("advice")


def adverse_of(named: list[str], old: Any) -> Any:
    """A repeated --adverse names several classes. If the model has two, the last one counts."""
    from xstab.libraries.recognise import read_model
    from xstab.libraries.registry import resolved

    with suppress(XstabError):
        if len(named) > 1 and len(read_model(resolved({"old": old})[0][0]).classes) > 2:
            return named
    return named[-1]


def _sources(args: argparse.Namespace, tables: dict[str, str | None]) -> Sources:
    """The files by their part in the audit, models first."""
    from xstab.config.audit import REFERENCES

    files = {"old": args.old, "new": args.new}
    files |= {f"twin {number}": file for number, file in enumerate(args.twin or (), start=1)}
    files |= {"rows": args.data, "train": args.train, "reasons": args.reasons} | tables
    files |= {f"advice {number}": each for number, each in enumerate(args.advice or (), start=1)}
    files |= {"actions": args.actions, "about": args.about}
    if (code := (args.explainer or "").rpartition(":")[0]).endswith(".py"):
        files["explainer"] = code
    # A file called `old` or `cutoff` was a table before those were names of groups.
    is_file = args.reference in ("old", "cutoff") and args.reference != args.old
    if args.reference not in REFERENCES or (is_file and Path(args.reference).is_file()):
        files["reference"] = args.reference
    return sources_of(files)


def sources_of(files: dict[str, str | None]) -> Sources:
    """Paths, but for the models that MLflow keeps, which are loaded at once."""
    from xstab.libraries.registry import fetched, is_registered

    found: Sources = {}
    for name, file in files.items():
        if is_registered(file) and name.startswith(MODELS):
            print(f"Loading {file} with MLflow, which can run code in it.")
            found[name] = fetched(file)
        elif file is not None:
            found[name] = Path(file).expanduser()
    return found


def only_files(sources: Sources) -> dict[str, Path]:
    return {name: each for name, each in sources.items() if isinstance(each, Path)}


def load_files(
    paths: Sources, args: argparse.Namespace, columns: dict[str, list[str] | None]
) -> tuple[dict[str, Any], list[str], list[str]]:
    """The models and tables, with notes and warnings about their files."""
    from xstab.audit.gathering import files

    found = files.load_files(paths, columns, vars(args), reading_settings(args), args.trust)
    return found.parts, found.notes, found.warnings


def _check_folder(args: argparse.Namespace, inputs: Iterable[Path], outputs: Sequence[str]) -> None:
    from xstab.audit.folder import AUDIT, BROKEN, FILES, PLANS

    check_inputs_survive(inputs, args.out, [*FILES, *outputs])
    optional = ["outcomes.csv"] if args.label else []
    if args.twin or args.train:
        optional.append("twins.csv")
    if args.advice or args.actions:
        optional += [PLANS, BROKEN]
    AUDIT.check(args.out, [*FILES, *optional, *outputs])


def check_inputs_survive(inputs: Iterable[Path], folder: Path, names: Iterable[str]) -> None:
    written = {(folder / name).resolve() for name in names}
    if clash := {path.resolve() for path in inputs} & written:
        raise XstabError(f"The results would overwrite {clash.pop()}. Give --out another folder.")
