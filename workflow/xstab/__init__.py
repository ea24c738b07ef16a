"""Do a model's explanations survive retraining, and what would make them?

The public names load on first use, so that `import xstab` costs nothing.
"""

import importlib
import sys
from types import ModuleType
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "XstabError": "xstab.errors",
    "agreement": "xstab.metrics.frames",
    "compare": "xstab.compare.api",
    "explain": "xstab.explain.api",
    "load_attributions": "xstab.store.results",
    "read_table": "xstab.data.reading",
}
__all__ = [
    "XstabError",
    "agreement",
    "compare",
    "explain",
    "load_attributions",
    "read_table",
    "rope",
]


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name == "rope":
            return importlib.import_module("xstab.rope")
        if name in _HOMES:
            return getattr(importlib.import_module(_HOMES[name]), name)
        raise AttributeError(f"module 'xstab' has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the subpackage `explain` or `compare` would hide the function of that name.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*__all__, "__version__"]


sys.modules[__name__].__class__ = _Package
