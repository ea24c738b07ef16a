"""The jobs that measure a study's reason codes."""

from pathlib import Path
from typing import Any

from xstab.config.audit import Reasons
from xstab.errors import XstabError
from xstab.plan import digest
from xstab.plan.data import Data, Versions
from xstab.plan.job import Job
from xstab.plan.models import Trained
from xstab.plan.planner import Planner, slug_of

QUERIES_PER_ROW = 256 * 32  # the audit's samples and background, for a model without trees
EXACT_QUERIES_PER_ROW = 100  # what exact values cost about as much as


def settle(
    planner: Planner, table: Data, base: Data, asked: Reasons, known: dict[str, Any] | None = None
) -> Job:
    """Plan the rules in terms of one version of the data. A file of codes counts by its content.

    Where the table's `features` and `classes` are `known`, the rest of it plays no part.
    """
    settings: dict[str, Any] = {"rules": asked.rules}
    paths = {}
    if isinstance(asked.codes, str):
        path = planner.config.folder / Path(asked.codes).expanduser()
        if not path.is_file():
            raise XstabError(
                f"reasons.codes: there is no file {path}. Paths are relative to the config."
            )
        planner.plan.checksums[asked.codes] = checksum = digest.of_file(path)
        paths = {"codes": str(path)}
        settings = {"rules": asked.rules | {"codes": path.suffix.lower()}, "checksum": checksum}
    return planner.stored(
        "reasons",
        "reasons:settle",
        f"{slug_of(base.job)}-rules",
        inputs={"base": base.job} | ({} if known else {"table": table.job}),
        settings=settings | (known or {}),
        paths=paths,
        label=f"Checking the rules for reasons on {slug_of(table.job)}",
    )


def audit(
    planner: Planner,
    base: Trained,
    updated: Trained,
    versions: Versions,
    rules: Job,
    asked: Reasons,
) -> Job:
    """Plan the audit's figures for each pair of models."""
    rows = updated.data.rows / 4 if asked.rows == "all" else asked.rows
    exact = asked.explainer == "auto" and "sgd" not in base.model.offers
    queries = 2 * rows * (EXACT_QUERIES_PER_ROW if exact else QUERIES_PER_ROW)
    return planner.stored(
        "reasons",
        "reasons",
        slug_of(updated.job),
        inputs={
            "base": base.job,
            "updated": updated.job,
            "held_out": versions.held_out.job,
            "reasons": rules,
        },
        settings={
            "rows": asked.rows,
            "side": versions.side,
            "explaining": asked.explaining,
            "seed": planner.config.seed,
        },
        functions=base.loading("load_base") | updated.loading("load_updated"),
        label=f"Auditing the reasons of {updated.name}",
        seconds=updated.seconds(queries) + updated.size,
        megabytes=300 + updated.data.cost(20)["megabytes"],
    )
