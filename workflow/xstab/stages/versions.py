"""Keep a history's models, and ask one of them about a period's rows or about earlier plans."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from xstab.advice.issued import is_saved
from xstab.audit.api import settled
from xstab.audit.gathering.files import Loaded, load_files
from xstab.config.audit import SIDES, AuditOptions
from xstab.data.rows import form_of
from xstab.errors import XstabError, about
from xstab.history.alone import at_home, explained_alone, plans_honoured
from xstab.libraries.registry import Registered, downloaded, fetched, is_registered, resolved
from xstab.plan import digest
from xstab.plan.job import Job
from xstab.store.atomic import atomic
from xstab.store.tables import write_frame

PACKED = ".mlflow"  # a folder of MLflow's, as a zip archive


def survey(given: str, path: Path) -> dict[str, Any]:
    """For the plan: the digest of a model that is no file, and where the same can be had again."""
    source = str(path) if path.is_dir() else given
    if not is_registered(source):
        raise XstabError(
            f"model: there is no file {path}, and it is no folder or URI of MLflow's. Paths are "
            "relative to the config."
        )
    with downloaded(source) as (folder, version):
        source = "models:/{name}/{version}".format_map(version) if version else source
        origin = {"uri": given, **version}
        return {"checksum": digest.content(folder), "source": source, "origin": origin}


def keep(job: Job) -> None:
    source, expected = job.paths["model"], job.settings["checksum"]
    with atomic(job.output) as temporary:
        if job.settings["suffix"] != PACKED:
            _check(source, digest.content(shutil.copyfile(source, temporary)), expected)
            return
        with downloaded(source) as (folder, _), zipfile.ZipFile(temporary, "w") as archive:
            _check(source, digest.content(folder), expected)
            for file in sorted(folder.rglob("*")):
                archive.write(file, file.relative_to(folder))


def explain(job: Job) -> None:
    """The reference group is of the first period, or failing that of the model's own first."""
    with opened(job) as found:
        (model,), rows = resolved({"old": found.parts.pop("old")})[0], found.parts.pop("rows")
        first, home = (found.parts.pop(part, rows) for part in ("first", "home"))
        options, problem = options_of(job, found)[0], None
        try:
            options = at_home(model, first, options)
        except XstabError as error:
            options, problem = at_home(model, home, options), str(error)
        explained_alone(model, rows, options).save(job.output, problem=problem)


def honour(job: Job) -> None:
    with opened(job) as found:
        (model,), rows = resolved({"old": found.parts.pop("old")})[0], found.parts.pop("rows")
        issued = [taken(found, f"advice {number} ") for number in range(job.settings["issuers"])]
        write_frame(plans_honoured(model, rows, issued, options_of(job, found)[0]), job.output)


@contextmanager
def opened(job: Job) -> Iterator[Loaded]:
    """The job's models and tables. A mistake in the block names the job."""
    settings, options = job.settings, job.settings["options"]
    with about(job.label):
        for part, path in job.paths.items():
            _check(path, digest.content(path), settings["checksums"][part])
        models = {part: _model(job, part) for part in job.inputs if part != "stamp"}
        files = {part: Path(path) for part, path in job.paths.items()}
        for part in ("first", "home"):
            if settings["checksums"].get(part) == settings["checksums"]["rows"]:
                del files[part]
        saved = {
            n: files.pop(n) for n in list(files) if n.startswith("advice") and is_saved(files[n])
        }
        columns = {side: options[f"{side}_columns"] for side in models if side in SIDES}
        found = load_files(models | files, columns, options, settings["reading"], settings["trust"])
        if any(form_of(found.parts[part]) is not None for part in models):
            raise XstabError("A version's `model` must be a model, and not a table.")
        yield replace(found, parts=found.parts | saved)


def options_of(job: Job, found: Loaded) -> tuple[AuditOptions, dict[str, float]]:
    """With its gates. What is left of the parts are options, such as a reference group."""
    keywords = job.settings["options"] | found.parts | {"progress": False}
    options, limits = settled(
        keywords | own_explainer(keywords, Path(job.folder)), measurable=False
    )
    return options.model_copy(update={"spare_codes": True}), limits


def own_explainer(options: dict[str, Any], folder: Path) -> dict[str, str]:
    """The path of a user's file is relative to the config."""
    file, _, name = str(options.get("explainer")).rpartition(":")
    return {"explainer": f"{folder / file}:{name}"} if file.endswith(".py") else {}


def taken(found: Loaded, prefix: str) -> list[Any]:
    """Remove and return the parts that are numbered from 1 after the prefix."""
    count = sum(name.startswith(prefix) for name in found.parts)
    return [found.parts.pop(f"{prefix}{number}") for number in range(1, count + 1)]


def _model(job: Job, part: str) -> Path | Registered:
    if (path := Path(job.inputs[part])).suffix != PACKED:
        return path
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(path, folder, "zip")
        found = fetched(folder)
    return replace(found, origin=found.origin | job.settings.get("origins", {}).get(part, {}))


def _check(name: str, found: str, expected: str) -> None:
    if found != expected:
        raise XstabError(f"{name} changed during the run. Start the run again.")
