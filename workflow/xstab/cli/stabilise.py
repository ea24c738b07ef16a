"""`xstab stabilise OLD NEW DATA`."""

from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import replace

from xstab.cli import two_models
from xstab.cli.flags import audit_parser, with_flags

ABOUT = """Make an update with the new model's accuracy and the old model's reasons. OLD and NEW are
model files as for `xstab compare`, so load only files that you trust. DATA should hold recent rows
that neither was trained on. With --advice it honours the plans that were issued, and with --actions
those of applicants whom it has not seen."""
STATUS = """Exit status: 0 for a new model, or for the advice to keep the old one; 1 if nothing
meets the aim, or the model to use misses a gate or breaks an issued plan; 2 for any error."""
AIMS = {
    "keep": "the most accurate model that keeps this share of the sets of reasons",
    "gain": "or the steadiest with this share of the challenger's gain (0.9)",
    "strength": "or a refit with this weight on the reasons; 0 is the challenger",
    "max_loss": "or the steadiest within this much of the challenger's AUC, such as 0.005",
}


def parser() -> ArgumentParser:
    usage = "%(prog)s OLD NEW DATA --adverse CLASS [--label COLUMN] [--keep SHARE] [options]"
    found = audit_parser("xstab stabilise", usage, ABOUT, STATUS, out="stabilised", tables=False)
    add = found.add_argument_group("what to choose").add_argument
    for name, purpose in AIMS.items():
        unit = "SHARE" if name in ("keep", "gain") else "N"
        add(f"--{name.replace('_', '-')}", type=float, metavar=unit, help=purpose)
    add("--max-trees", type=int, metavar="N", help="the result's most (twice the challenger's)")
    add("--keep-also", metavar="NAME", help="native or tree_shap, beside the explainer's reasons")
    add("--fit-on", metavar="DATA", help="other rows to fit on, such as the training rows")
    return found


def main(arguments: Sequence[str]) -> int:
    args = parser().parse_intermixed_args(arguments)

    def search() -> two_models.Result:
        from xstab.audit.folder import STABILISED
        from xstab.stabilising.api import stabilise

        names = (*AIMS, "max_trees", "keep_also")
        aim = {n: value for n in names if (value := getattr(args, n)) is not None}
        inputs = two_models.read_inputs(args, {"fit_on": args.fit_on}, STABILISED)
        result = inputs.given_to(stabilise, **aim)
        notes = list(map(with_flags, result.notes))
        return replace(result, audit=inputs.noted(result.audit), notes=notes).beside_earlier(
            args.out
        )

    return two_models.report(search, args)
