"""Who holds a refit's trees: the challenger's own class, xstab's estimator, or a study."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from xstab.errors import gist
from xstab.libraries.library import numbers_in, with_parts
from xstab.libraries.recognise import read_model
from xstab.model.checks import as_scores, checked, constant_beside, spanning, trace_owners
from xstab.model.model import Model, outcome_for
from xstab.model.scorer import Scorer, Untrusted
from xstab.model.sums import sum_of_leaves
from xstab.model.trees import LEAF, Nodes, Trees, only
from xstab.model.walking import leaf_sums
from xstab.stabilising.problem import Problem
from xstab.stabilising.refit.frame import Frame, is_forest, summed_trees
from xstab.stabilising.wrapping import combined

MOST_INPUTS = 500  # with more, other trees test only those that the challenger's do


def frame_for(problem: Problem, notes: list[str]) -> Frame:
    """The challenger's own class wherever that works. Raises `Untrusted` if it has no trees."""
    if problem.matchup.new.original is None:
        return _of_a_study(problem)
    if (new := problem.new).shell and (new.outcome.is_number or new.logistic or is_forest(new)):
        try:
            return _own_class(problem)
        except Untrusted as error:
            frame = _wrapped(problem)
            notes.append(f"The challenger's class cannot hold other trees, since {error}.")
            return frame
    return _wrapped(problem)


def _own_class(problem: Problem) -> Frame:
    new, matchup = problem.new, problem.matchup
    assert new.shell
    shell, chosen = new.shell(), new.chosen
    nodes = shell.nodes()
    tested = np.unique(nodes.column[nodes.left != LEAF])
    choices = [np.arange(shell.count), tested] if shell.count <= MOST_INPUTS else [tested]
    rows = np.vstack([spanning(problem.real, matchup.codec.levels), matchup.probe])
    wanted, owners = choices[0], None
    for each in choices:
        with suppress(Untrusted):
            read = partial(shell.read, wanted=each)
            wanted, owners = each, trace_owners(read, rows, new.columns.positions)
            break

    inputs = partial(shell.read, wanted=wanted)
    own = nodes._replace(column=np.searchsorted(wanted, nodes.column) * (nodes.left != LEAF))
    constant = 0.0
    if not chosen:
        raw = Scorer(lambda rows: as_scores(shell.raw(rows), len(rows)), precision=new.precision)
        constant = constant_beside(Trees(own, "", inputs, len(wanted), None), raw, rows)

    def write(nodes: Nodes) -> Any:
        values = nodes.value - constant / len(nodes.roots)
        core = shell.write(nodes._replace(column=wanted[nodes.column], value=values), chosen)
        return with_parts(matchup.new.original, {id(shell.core): core} | shell.swaps(core))

    frame = Frame(
        problem=problem,
        inputs=inputs,
        owners=owners,
        listing=np.isin(wanted, list(shell.listing)),
        own=own,
        write=write,
        size=shell.size,
        per_round=shell.per_round,
        adds=bool(chosen) and not is_forest(new),
        players=None if shell.players is None else shell.players[wanted],
        monotone=np.pad(np.array(shell.monotone, dtype=int), (0, shell.count))[wanted],
        groups=[np.flatnonzero(np.isin(wanted, list(group))).tolist() for group in shell.groups],
    )
    if not (chosen and is_forest(new)):  # whose leaves hold more than these nodes do
        _try_out(frame, own)
    return frame


def _try_out(frame: Frame, nodes: Nodes) -> None:
    """Write two trees with made-up leaves, and ask the model that holds them."""
    problem, probe = frame.problem, frame.problem.matchup.probe
    nodes = only(nodes, np.arange(len(nodes.roots)) < 2)
    if problem.new.outcome.is_number or problem.new.logistic:
        nodes = nodes._replace(value=np.sin(np.arange(len(nodes.left))) * problem.unit / 2)
    expected = leaf_sums(nodes, frame.inputs(probe))
    expected += problem.new_scores(probe) if frame.adds else 0
    rows, missing = problem.new.columns.rows(probe), problem.matchup.options.side(1).missing
    try:
        model = checked(read_model(frame.write(nodes), missing), rows)
        model = model.without_intercept() if problem.new.lacks_intercept else model
        if frame.adds:
            model = model.view([model.classes[at] for at in problem.new.chosen])
        model = model.uncalibrated(rows) or model
        is_margin = model.logistic or (model.link == "log" and problem.new.link is None)
        scores = (model.margin if is_margin and model.margin else model.predict)(rows)
    except Exception as error:
        raise Untrusted(f"a copy with other trees failed: {gist(error)}".rstrip(".")) from error
    if np.abs(scores - expected).max() > 1e-3 * max(problem.unit, np.abs(expected).max()):
        raise Untrusted("a copy with other trees did not score as they do")


def _wrapped(problem: Problem) -> Frame:
    matchup, trees = problem.matchup, summed_trees(problem, problem.matchup.new)
    nodes, scale = trees.nodes, "score" if problem.outcome.is_number else "log_odds"
    lists = (nodes.first_level < nodes.end_level) & (nodes.left != LEAF)
    return Frame(
        problem=problem,
        inputs=trees.inputs,
        owners=trees.owners,
        listing=np.isin(np.arange(trees.count), nodes.column[lists]),
        own=nodes,
        write=lambda nodes: combined(matchup, [1], scale=scale, nodes=nodes),
        size=len(nodes.roots),
    )


def _of_a_study(problem: Problem) -> Frame:
    """A study's own kind of model belongs to no library, so its refit is a `Model` of the rows."""
    new, features = problem.new, np.arange(problem.rows.shape[1])
    inputs = partial(numbers_in, wanted=features, dtype=np.float32)

    def write(nodes: Nodes) -> Model:
        trees = Trees(nodes, "log_odds", inputs, len(features), features)
        return replace(sum_of_leaves(trees, 0.0, outcome_for(new.classes)), chosen=new.chosen)

    trees = summed_trees(problem, new)
    frame = Frame(
        problem=problem,
        inputs=inputs,
        owners=features,
        listing=np.isin(features, list(problem.matchup.codec.levels)),
        own=trees.nodes,
        write=write,
        size=len(trees.nodes.roots),
    )
    return replace(frame, own=frame.transplant(trees))
