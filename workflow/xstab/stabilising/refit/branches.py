"""What is free in a refit of trees: a value to add to all the leaves of each larger branch."""

from itertools import groupby

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from xstab.model.trees import Nodes, parents, splits_by_depth, summed_downwards
from xstab.model.walking import covers, goes_left, leaf_sums
from xstab.stabilising.refit.constraints import Constraints

MOST_TERMS = 4000  # with the anchors, this bounds the memory whatever the models' size
ITERATIONS = 60  # of `nearest`


class Branches:
    """The smaller branch of each of the largest splits, once, where no constraint binds it."""

    def __init__(self, nodes: Nodes, inputs: np.ndarray, constraints: Constraints) -> None:
        self.nodes, self.inputs = nodes, inputs
        found = sorted(_free_paths(nodes, inputs, constraints))
        self.paths = [path for path, _ in found]
        self.signs = np.array([(0, 1, -1, 0)[allowed] for _, allowed in found])
        self.on_rows = self.members(inputs)
        self.spread = np.sqrt(self.on_rows.mean(axis=0) + 0.01)

    def members(self, inputs: np.ndarray) -> sparse.csc_array:
        """(rows, branches) 1 where a row lies in a branch."""
        return _members(self.nodes, self.paths, inputs)

    def leaves(self, terms: np.ndarray) -> np.ndarray:
        """(nodes,) what these values of the branches add to each leaf."""
        added = np.zeros(len(self.nodes.left))
        added[[path[-1] for path in self.paths]] = terms
        return summed_downwards(self.nodes, added)

    def nearest(self, target: np.ndarray, parts: list[np.ndarray]) -> np.ndarray:
        """The leaves nearest to these scores but for a constant, by least squares.

        Each of the `parts` is a set of leaves that gets a weight, which may not be negative.
        """
        unit, count = target.std() or 1.0, len(parts)
        sums = np.array([leaf_sums(self.nodes._replace(value=each), self.inputs) for each in parts])
        scale = 1 / np.concatenate([sums.std(axis=1).clip(min=1e-3 * unit), self.spread])
        signs = np.concatenate([np.ones(count), self.signs])

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights, terms = np.split(point * scale, [count])
            error = weights @ sums + self.on_rows @ terms.astype(np.float32) - target / unit
            error = (error - error.mean()) / len(error)
            gradient = np.concatenate([sums @ error, error.astype(np.float32) @ self.on_rows])
            return error @ error * len(error) / 2, gradient * scale

        bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))
        options = {"maxiter": ITERATIONS, "maxcor": 20, "ftol": 1e-10, "gtol": 0}
        found = minimize(
            objective, 0 * scale, method="L-BFGS-B", jac=True, bounds=bounds, options=options
        )
        weights, terms = np.split(unit * found.x * scale, [count])
        return weights @ parts + self.leaves(terms)


def _free_paths(
    nodes: Nodes, inputs: np.ndarray, constraints: Constraints
) -> list[tuple[list[int], int]]:
    counts, parent = covers(nodes, inputs), parents(nodes)
    splits = np.concatenate([np.zeros(0, dtype=int), *splits_by_depth(nodes)])
    left, right = nodes.left[splits], nodes.right[splits]
    branches = np.where(counts[left] <= counts[right], left, right)

    def test_into(child: int) -> tuple:
        node = parent[child]
        levels = nodes.levels[nodes.first_level[node] : nodes.end_level[node]].tobytes()
        limit, is_left = nodes.limit[node].tobytes(), child == nodes.left[node]
        return nodes.column[node], limit, levels, nodes.gap_left[node], is_left

    found: dict[frozenset, tuple[list[int], int]] = {}
    for branch in branches[np.argsort(-counts[branches], kind="stable")].tolist():
        if len(found) == MOST_TERMS or not counts[branch]:
            break
        path = [branch]
        while parent[path[0]] >= 0:
            path.insert(0, int(parent[path[0]]))
        if allowed := constraints.signs(nodes, path):
            found.setdefault(frozenset(map(test_into, path[1:])), (path, allowed))
    return list(found.values())


def _members(nodes: Nodes, paths: list[list[int]], inputs: np.ndarray) -> sparse.csc_array:
    """(rows, paths) 1 where a row follows a path. Those of one tree must come together."""
    members = [np.zeros(0, dtype=np.int32)]
    for root, own in groupby(paths, lambda path: path[0]):
        reach = {root: np.arange(inputs.shape[1], dtype=np.int32)}
        for path in own:
            for node in path[:-1]:
                if nodes.left[node] not in reach:
                    rows = reach[node]
                    left = goes_left(nodes, node, inputs[nodes.column[node], rows])
                    reach[nodes.left[node]], reach[nodes.right[node]] = rows[left], rows[~left]
            members.append(reach[path[-1]])
    rows, ends = np.concatenate(members), np.cumsum([len(each) for each in members], dtype=np.int32)
    ones = np.ones(len(rows), dtype=np.float32)
    return sparse.csc_array((ones, rows, ends), (inputs.shape[1], len(paths)))
