"""Models that MLflow keeps, in a folder or behind a URI, each loaded in its library's flavour."""

import importlib
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from xstab.errors import XstabError, extra, gist, listing

# A pyfunc gives labels, and insists on its signature's types, so it is never used.
FLAVOURS = ("xgboost", "lightgbm", "catboost", "statsmodels", "sklearn", "pytorch", "onnx")
URI = re.compile(r"(models|runs|mlflow-artifacts|dbfs):/|(file|s3|gs|wasbs|abfss)://")
VERSION = re.compile(r"models:/([^/@]+)([/@])([^/]+)/?")


@dataclass(frozen=True)
class Registered:
    model: Any
    origin: dict[str, str]  # its "uri" and "flavour"; and any "name", "version" and "run_id"

    def __str__(self) -> str:
        name, version, uri = map(self.origin.get, ("name", "version", "uri"))
        return f"{name}, version {version} ({uri})" if name else str(uri)


def is_registered(given: Any) -> bool:
    if not isinstance(given, str | PathLike):
        return isinstance(given, Registered)
    return bool(URI.match(str(given))) or (Path(given).expanduser() / "MLmodel").is_file()


def fetched(given: Any) -> Registered:
    if isinstance(given, Registered):
        return given
    with downloaded(given) as (folder, version):
        from mlflow.models import Model

        described = Model.load(str(folder))
        flavour = next((each for each in FLAVOURS if each in described.flavors), None)
        if flavour is None:
            raise XstabError(
                f"it has only the flavours {listing(described.flavors)}. Load it yourself, and "
                "pass the model within it, or a function that gives its probabilities."
            )
        model = importlib.import_module(f"mlflow.{flavour}").load_model(str(folder))
    origin = {"uri": given, "flavour": flavour, "run_id": described.run_id} | version
    return Registered(model, {key: str(value) for key, value in origin.items() if value})


@contextmanager
def downloaded(given: Any) -> Iterator[tuple[Path, dict[str, str]]]:
    """The model's folder, with any "name" and "version". A failure in the block names the model."""
    with extra("mlflow"):
        import mlflow

    with tempfile.TemporaryDirectory() as spare:
        try:
            folder, version = Path(given).expanduser(), _version(str(given))
            if URI.match(str(given)):
                uri = "models:/{name}/{version}".format_map(version) if version else given
                folder = Path(mlflow.artifacts.download_artifacts(uri, dst_path=spare))
            yield folder, version
        except XstabError as error:
            raise XstabError(f"{given}: {error}") from None
        except Exception as error:
            raise XstabError(f"{given}: MLflow cannot load it: {gist(error, most=300)}") from error


def _version(uri: str) -> dict[str, str]:
    """An alias or a stage is resolved once, so that what is recorded is what is loaded."""
    from mlflow import MlflowClient

    if not (match := VERSION.fullmatch(uri)):
        return {}
    name, mark, which = match.groups()
    if mark == "@":
        which = MlflowClient().get_model_version_by_alias(name, which).version
    elif not which.isdigit():
        latest = MlflowClient().get_registered_model(name).latest_versions or []
        found = [v.version for v in latest if which.lower() in ("latest", v.current_stage.lower())]
        which = max(found, key=int, default=which)
    return {"name": name, "version": str(which)}


def resolved(models: Mapping[str, Any]) -> tuple[list[Any], dict[str, Registered]]:
    """The models themselves, and by name those that came from MLflow."""
    found = {name: fetched(each) for name, each in models.items() if is_registered(each)}
    return [found[n].model if n in found else each for n, each in models.items()], found


def recorded(found: Mapping[str, Registered]) -> tuple[dict[str, Any], dict[str, str]]:
    """What they add to a result's settings, and to its statements."""
    if not found:
        return {}, {}
    words = " ".join(f"{name.capitalize()}: {each}." for name, each in found.items())
    return {"mlflow": {name: each.origin for name, each in found.items()}}, {"MLflow": words}
