"""`xstab export STUDY --out FILE`: save one model of a finished study."""

import argparse
from pathlib import Path

from xstab.errors import XstabError, counted, listing

NAMES = ("model", "update", "trial", "shift", "magnitude", "period", "draw", "base")


def main(arguments: list[str]) -> int:
    args = parser().parse_args(arguments)
    from xstab.libraries.files import PICKLES, save_pickle
    from xstab.libraries.packing import pickled
    from xstab.running.export import load_model
    from xstab.store.atomic import atomic

    if args.out.suffix.lower() not in PICKLES:
        raise XstabError(f"The file will be a pickle, so end --out in {listing(sorted(PICKLES))}.")
    if args.out.is_dir() or (args.out.exists() and not args.force):
        raise XstabError(f"{args.out} exists, and is left as it is. Change --out, or add --force.")
    model = load_model(args.results, args.STUDY, **{name: getattr(args, name) for name in NAMES})
    if args.plain and model.estimator is None:
        raise XstabError("--plain is for an estimator of your own, and this is none. Leave it out.")
    with atomic(args.out) as temporary:
        if args.plain:
            temporary.write_bytes(pickled(model.estimator))
        else:
            save_pickle(model, temporary)
    classes = range(len(model.classes_)) if args.plain else model.classes_
    print(f"Wrote {args.out}: {model}.")
    gives = f"its classes are {listing(classes)}" if len(classes) else "predicts a number"
    print(f"It takes {counted(len(model.encoding), 'column')}, and {gives}.")
    return 0


def parser() -> argparse.ArgumentParser:
    found = argparse.ArgumentParser(
        prog="xstab export",
        description="Save a study's model as an estimator that takes the table's raw columns.",
    )
    add = found.add_argument
    add("STUDY", help="the study's name in the config")
    add("--out", type=Path, required=True, metavar="FILE", help="such as model.joblib")
    add("--model", metavar="NAME", help="default: the recommended one")
    add("--update", metavar="NAME", help="default: the recommended one")
    add("--trial", type=int, default=0, metavar="N", help="default: 0")
    add("--shift", metavar="NAME", help="default: the first natural shift, or else the first")
    add("--magnitude", type=float, metavar="SIZE", help="of a synthetic shift; default: the first")
    add("--draw", type=int, default=0, metavar="N", help="of a synthetic shift; default: 0")
    add("--period", metavar="NAME", help="that a rolling update adds; default: the last")
    add("--base", action="store_true", help="the model that the update was made from")
    add(
        "--plain",
        action="store_true",
        help="your own estimator alone, with its classes numbered from 0",
    )
    add("--results", type=Path, default=Path("results"), metavar="FOLDER", help="default: results")
    add("--force", action="store_true", help="replace FILE if it exists")
    return found
