"""Do a model's explanations survive retraining, and what would make them?

The public names load on first use, so that `import xstab` costs nothing.
"""

import pkgutil
from typing import Any

from xstab.moved import keep_old_names

__version__ = "0.1.0"

_HOMES = {
    "XstabError": "xstab.errors:XstabError",
    "advise": "xstab.advising.api:advise",
    "agreement": "xstab.metrics.frames:agreement",
    "compare": "xstab.audit.api:compare",
    "explain": "xstab.explainers.api:explain",
    "load_advice": "xstab.advice.result:load_advice",
    "load_attributions": "xstab.store.results:load_attributions",
    "load_audit": "xstab.audit.result:load_audit",
    "load_model": "xstab.running.export:load_model",
    "read_table": "xstab.data.reading:read_table",
    "rope": "xstab.rope:",
    "run": "xstab.running.api:run",
    "snakefile": "xstab.running.command:snakefile",
    "stabilise": "xstab.stabilising.api:stabilise",
}
__all__ = list(_HOMES)

keep_old_names("xstab")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'xstab' has no attribute {name!r}")
    return pkgutil.resolve_name(_HOMES[name])


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
