"""`xstab stabilise OLD NEW DATA`."""

from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import replace

from xstab.cli import two_models
from xstab.cli.flags import audit_parser

ABOUT = """Make an update with the new model's accuracy and the old model's reasons. OLD and NEW are
model files as for `xstab compare`, so load only files that you trust. DATA should hold recent rows
that neither was trained on."""
STATUS = """Exit status: 0 for a new model, or for the advice to keep the old one; 1 if nothing
meets the aim, or the result misses a gate; 2 for any error."""
AIMS = {
    "keep": "the most accurate model that keeps this share of the sets of reasons",
    "gain": "or the steadiest with this share of the challenger's gain (0.9)",
    "strength": "or a refit with this weight on the reasons; 0 is the challenger",
}


def parser() -> ArgumentParser:
    usage = "%(prog)s OLD NEW DATA --adverse CLASS [--label COLUMN] [--keep SHARE] [options]"
    found = audit_parser("xstab stabilise", usage, ABOUT, STATUS, out="stabilised", tables=False)
    add = found.add_argument_group("what to choose").add_argument
    for name, purpose in AIMS.items():
        add(f"--{name}", type=float, metavar="N" if name == "strength" else "SHARE", help=purpose)
    add("--fit-on", metavar="DATA", help="other rows to fit on, such as the training rows")
    return found


def main(arguments: Sequence[str]) -> int:
    args = parser().parse_intermixed_args(arguments)

    def search() -> two_models.Result:
        from xstab.audit.folder import STABILISED
        from xstab.stabilising.api import stabilise

        aim = {name: value for name in AIMS if (value := getattr(args, name)) is not None}
        inputs = two_models.read_inputs(args, {"fit_on": args.fit_on}, STABILISED)
        result = inputs.given_to(stabilise, **aim)
        return replace(result, audit=inputs.noted(result.audit))

    return two_models.report(search, args)
