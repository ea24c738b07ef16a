"""Audit one version of a history against an earlier one, and save that as `compare` does."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from xstab.audit.api import from_registry, settled, with_origins
from xstab.audit.conclusions import conclude
from xstab.audit.evidence import Evidence
from xstab.audit.gate import gated
from xstab.audit.gathering.models import from_models
from xstab.config.audit import AuditOptions
from xstab.errors import XstabError
from xstab.plan.job import Job
from xstab.stages.versions import opened, options_of, own_explainer, taken

NO_UPDATE = "The model is the same, so gates on a gain and on noise do not apply."


def check(options: dict[str, Any], paths: dict[str, str], folder: Path) -> None:
    """For the plan: refuse at once what `compare` would."""
    named = {"actions": paths["actions"]} if "actions" in paths else {}
    settled(options | named | own_explainer(options, folder))


def run(job: Job) -> None:
    """A gate that this period cannot measure, as for want of outcomes, is missed."""
    with opened(job) as found:
        old, new, rows = map(found.parts.pop, ("old", "new", "rows"))
        found.parts.update(twins=taken(found, "twin "), advice=taken(found, "advice ") or None)
        options, limits = options_of(job, found)
        (old, new), options, registered = from_registry(old, new, options)
        moot = [] if job.settings["is_update"] else list(filter(_needs_an_update, limits))
        limits = {name: limit for name, limit in limits.items() if name not in moot}
        if options.label and (options.label not in rows or rows[options.label].isna().all()):
            raise XstabError(
                f"Its rows have no outcomes in '{options.label}'. If those are still to come, give "
                "this version `label: null`."
            )
        audit = conclude(_evidence(old, new, rows, options), options, limits)

    audit, (earlier, name) = with_origins(audit, registered), job.settings["versions"]
    versions = f"Old: {earlier}. New: {name}, whose period the rows are of."
    checksums = {f"{earlier} (old)": job.settings["models"]["old"]}
    checksums[f"{name} (new)"] = job.settings["models"]["new"]
    for part, path in job.paths.items():
        checksums[f"{Path(path).name} ({part})"] = job.settings["checksums"][part]
    replace(
        audit,
        statements={"Versions": versions, **audit.statements},
        warnings=found.warnings + audit.warnings,
        notes=[*audit.notes, *found.notes, *([NO_UPDATE] if moot else [])],
        provenance=audit.provenance | {"checksums": checksums},
    ).save(Path(job.output).parent)


def _evidence(old: Any, new: Any, rows: Any, options: AuditOptions) -> Evidence:
    """Plans that the new model cannot read, as where it has gained a column, stop nothing."""
    try:
        return from_models(old, new, rows, options)
    except XstabError as error:
        if options.advice is None:
            raise
        found = from_models(old, new, rows, options.model_copy(update={"advice": None}))
        return replace(found, warnings=[f"The issued plans are left out. {error}", *found.warnings])


def _needs_an_update(gate: str) -> bool:
    return gated()[gate].is_gain or gate == "within_noise"
