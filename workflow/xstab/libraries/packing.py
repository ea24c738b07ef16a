"""A user's fitted model as bytes that need none of the user's files.

skops holds whatever is made of installed libraries alone, with a booster in its library's own
format. What holds the user's own classes or functions is pickled with their code.
"""

import io
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any

import cloudpickle

from xstab.config.own_files import is_users
from xstab.errors import XstabError, gist

ZIP = b"PK"


def pack(model: Any, is_same: Callable[[Any], bool]) -> bytes:
    """By skops if what it reads back `is_same`, and else as a pickle."""
    import skops.io

    with suppress(Exception):  # it has no one error for what it cannot hold
        content = skops.io.dumps(model)
        homes = {name.rpartition(".")[0] for name in skops.io.get_untrusted_types(data=content)}
        copy = unpack(content)  # first, since it may import a module of the user's
        if not homes & set(_users_modules()) and is_same(copy):
            return content
    return pickled(model)


def pickled(model: Any) -> bytes:
    """A pickle that `joblib.load` reads, with the user's code inside."""
    modules = _users_modules().values()
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(model)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise XstabError(
            f"The model cannot be saved: {gist(error)}. Leave that out of its attributes."
        ) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def unpack(content: bytes) -> Any:
    """Only for what this module wrote, since either form can run code."""
    if not content.startswith(ZIP):
        return pickle.loads(content)
    import skops.io

    return skops.io.loads(content, trusted=skops.io.get_untrusted_types(data=content))


def packages_of(model: Any) -> list[str]:
    """Those that loading a pickle of the model imports, besides Python's own."""
    found = set()

    class Noting(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, type | FunctionType):
                found.add(str(part.__module__).partition(".")[0])
            return NotImplemented

    Noting(io.BytesIO()).dump(model)
    return sorted(found - sys.stdlib_module_names)


def _users_modules() -> dict[str, Any]:
    """Python files outside the installed packages, which a later reader may not have."""
    files = {
        name: getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
        if getattr(module, "__dict__", {}).get("__name__") == name and name != "__main__"
    }
    return {
        name: sys.modules[name]
        for name, file in files.items()
        if isinstance(file, str) and file.endswith(".py") and is_users(file)
    }
