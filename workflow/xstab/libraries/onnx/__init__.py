"""ONNX graphs of tables, scored by onnxruntime. The trees or the line within one are read too."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from xstab.data.outcome import Outcome
from xstab.errors import XstabError, extra
from xstab.libraries.library import FileFormat, Library, is_a, log_odds_if_two
from xstab.libraries.onnx.graph import Graph, settings_of
from xstab.libraries.onnx.trees import ENSEMBLES, margins, onnx_trees
from xstab.model.model import Model, outcome_for

CLASSIFIERS = ("TreeEnsembleClassifier", "LinearClassifier", "SVMClassifier", "ZipMap")
REGRESSORS = ("TreeEnsembleRegressor", "LinearRegressor", "SVMRegressor")
LINES = ("LinearClassifier", "LinearRegressor")
NO_LOSS = "does not say which deviance it was fitted to. The other's is used, or else Poisson's."
FIELDS = b"\x12\x1a\x22\x28\x32\x3a\x42"  # one of which follows the version, in the protobuf


def read(model: Any) -> Model:
    graph = Graph(_proto(model))
    outcome, is_declared = _outcome(graph)
    found = Model(
        title="ONNX graph",
        outcome=outcome,
        predict=graph.tensor(graph.scores),
        interface=graph.interface(undeclared=not is_declared),
        precision=graph.precision,
        can_be_refitted=False,
    )
    if not outcome.is_multiclass and not graph.nodes(*CLASSIFIERS) and graph.nodes("Exp"):
        found = replace(found, margin=lambda rows: np.log(graph.tensor(graph.scores)(rows)))
        found = replace(found, power=np.nan, notes=(NO_LOSS,))
    ensembles, lines = graph.nodes(*ENSEMBLES), graph.nodes(*LINES)
    if ensembles and not lines:
        trees = cache(partial(onnx_trees, graph, ensembles))
        found = replace(found, trees=lambda *by_class: trees(*map(tuple, by_class)))
        if settings_of(ensembles[0]).get("post_transform", "NONE") != "NONE":
            found = replace(found, margin=partial(margins, trees, ensembles[0], outcome))
    elif len(lines) == 1 and not ensembles and not found.margin:
        found = replace(found, margin=partial(_line, graph, lines[0]))
    return found


def _proto(model: Any) -> Any:
    """A session has no public way to give its graph back."""
    with extra("onnx"):
        import onnx

    if isinstance(model, onnx.ModelProto):
        return model
    if content := getattr(model, "_model_bytes", None):
        return onnx.load_from_string(content)
    if path := getattr(model, "_model_path", None):
        return onnx.load(path)
    raise XstabError("The session does not give its graph. Pass what `onnx.load` returns.")


def _outcome(graph: Graph) -> tuple[Outcome, bool]:
    """And whether the graph says so. One that is made of plain operators does not."""
    for node in reversed(graph.nodes(*CLASSIFIERS)):
        settings = settings_of(node)
        return outcome_for(next(settings[key] for key in settings if "classlabels" in key)), True
    return (outcome_for(()), True) if graph.nodes(*REGRESSORS) else (outcome_for((0, 1)), False)


def _line(graph: Graph, node: Any, rows: Any) -> np.ndarray:
    """In double precision, which a probability in single precision could not give back."""
    settings, inputs = settings_of(node), graph.tensor(node.input[0])(rows).astype(np.float64)
    slopes = np.reshape(settings["coefficients"], (-1, inputs.shape[1]))
    sums = inputs @ slopes.T + settings.get("intercepts", 0)
    if settings.get("post_transform") == "SOFTMAX":
        return log_odds_if_two(sums)
    return sums[:, -1] if sums.shape[1] < 3 else sums


def _load(path: Path) -> Any:
    with extra("onnx"):
        import onnx
    return onnx.load(path)


LIBRARY = Library(
    recognises=lambda m: (
        is_a(m, "onnx", "ModelProto") or is_a(m, "onnxruntime", "InferenceSession")
    ),
    read=read,
    file=FileFormat(
        name="ONNX",
        holds=lambda head, _: len(head) > 2 and head[0] == 8 and head[1] < 32 and head[2] in FIELDS,
        load=_load,
    ),
)
