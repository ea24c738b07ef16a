"""A result as a run of MLflow: its figures, its gates, its page, and any model that was made."""

import importlib
import math
from contextlib import nullcontext
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from xstab.audit.findings import Findings
from xstab.errors import XstabError, extra, gist
from xstab.libraries.packing import packages_of
from xstab.libraries.recognise import library_for
from xstab.store.folder import PAGE, SUMMARY

# MLflow's default for these is skops, which holds only some types, or an export that needs rows.
FORMATS = {"sklearn": "cloudpickle", "lightgbm": "cloudpickle", "pytorch": "pickle"}


def check_tracking() -> None:
    """Before any work is done."""
    with extra("mlflow"):
        import mlflow

    try:
        mlflow.MlflowClient()
    except Exception as error:
        raise XstabError(f"MLflow cannot open its store: {gist(error, most=300)}") from error


def log_run(result: Any, audit: Findings, model: Any = None) -> str:
    """To the active run, or else to a new one. The run's id is returned."""
    import mlflow

    figures = {name: each.value for name, each in audit.summary.items()}
    figures |= {f"gate_{gate.metric}": float(gate.passed) for gate in audit.gates}
    active = mlflow.active_run()
    try:
        with nullcontext(active) if active else mlflow.start_run(run_name="xstab") as run:
            mlflow.log_metrics({n: value for n, value in figures.items() if math.isfinite(value)})
            tags = {"passed": result.passed} | {f"limit_{g.metric}": g.limit for g in audit.gates}
            tags |= {side: own["uri"] for side, own in audit.settings.get("mlflow", {}).items()}
            mlflow.set_tags({f"xstab.{name}": value for name, value in tags.items()})
            mlflow.log_text(result.to_html(), f"xstab/{PAGE}")
            mlflow.log_text(result.to_json(), f"xstab/{SUMMARY}")
            if model is not None:
                _log_model(model)
            return run.info.run_id
    except Exception as error:
        raise XstabError(f"MLflow could not log the run: {gist(error, most=300)}") from error


def _log_model(model: Any) -> None:
    """Its packages are named, since MLflow would find them by loading it in another process."""
    flavour = library_for(model).flavour
    options: dict[str, Any] = {"pip_requirements": list(map(_pinned, packages_of(model)))}
    if flavour in FORMATS:
        options["serialization_format"] = FORMATS[flavour]
    importlib.import_module(f"mlflow.{flavour}").log_model(model, name="model", **options)


def _pinned(package: str) -> str:
    try:
        return f"{package}=={version(package)}"
    except PackageNotFoundError:
        return package
