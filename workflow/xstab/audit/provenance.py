"""When an audit was made, with which software, and from which inputs."""

import datetime
import hashlib
import platform
import sys
from typing import Any

import numpy as np
import pandas as pd

import xstab
from xstab.audit.evidence import Evidence
from xstab.audit.options import SIDES

LIBRARIES = (
    "numpy",
    "pandas",
    "sklearn",
    "xgboost",
    "lightgbm",
    "catboost",
    "statsmodels",
    "torch",
)


def provenance(evidence: Evidence) -> dict[str, Any]:
    """The checksums are of content in memory. The command replaces them by those of its files."""
    versions = {"xstab": xstab.__version__, "python": platform.python_version()}
    versions |= {
        name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules
    }
    checksums = {"rows": _of(evidence.table.assign(**{"\0id": evidence.ids.array}))}
    for side, scores, values in zip(SIDES, evidence.scores, evidence.values, strict=True):
        checksums[f"{side} scores and attributions"] = _of(
            pd.DataFrame(values).assign(score=scores)
        )
    return {"date": datetime.date.today().isoformat(), "versions": versions, "checksums": checksums}


def _of(table: pd.DataFrame) -> str:
    """A SHA-256 of the rows, whatever their order."""
    hashes = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return hashlib.sha256(np.sort(hashes).tobytes()).hexdigest()
