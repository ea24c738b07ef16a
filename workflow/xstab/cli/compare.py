"""`xstab compare OLD NEW DATA`. Exit status 1 is for a missed gate, and for nothing else."""

from argparse import ArgumentParser
from collections.abc import Sequence

from xstab.cli import two_models
from xstab.cli.flags import audit_parser

ABOUT = """Audit a model update: whose reasons for a decline change? OLD and NEW are joblib, skops,
XGBoost, LightGBM, CatBoost, ONNX or torch.export files, MLflow's folders or URIs, or two tables of
attributions. Loading a model can run any code in it, so load only those that you trust."""
STATUS = "Exit status: 0 if all is well, 1 if a gate is missed, 2 for any error."


def parser() -> ArgumentParser:
    usage = "%(prog)s OLD NEW [DATA] --adverse CLASS [options]"
    return audit_parser("xstab compare", usage, ABOUT, STATUS, out="comparison", tables=True)


def main(arguments: Sequence[str]) -> int:
    args = parser().parse_intermixed_args(arguments)

    def audit() -> two_models.Result:
        from xstab.audit.api import compare

        inputs = two_models.read_inputs(args)
        return inputs.noted(inputs.given_to(compare))

    return two_models.report(audit, args)
