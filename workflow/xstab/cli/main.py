"""`xstab COMMAND`. Exit status 2 means an error; 1 is left for a failed run or a missed gate."""

import argparse
import gc
import importlib
import io
import sys
from collections.abc import Sequence

import xstab
from xstab.errors import XstabError

# Each is a module of this package with `main(arguments) -> int`, imported only when it is used.
COMMANDS = {
    "init": "write a config for your own table",
    "run": "run a config, or a ready-made study",
    "export": "save a study's model, by default the recommended one",
    "compare": "audit two existing models: whose reasons change?",
    "stabilise": "make an update with the new model's accuracy and the old one's reasons",
    "advise": "say what each declined row must change, and whether that will last",
    "history": "add a version that was shipped to a history in the config",
}


def program() -> int:
    """`main` as a process of its own, which can spare its libraries the garbage collector.

    Collecting during their import, and again at the exit, takes a fifth of a small audit's time.
    """
    gc.set_threshold(200_000, 20, 20)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser(
        prog="xstab",
        description="Do a model's explanations survive retraining, and what would make them?",
    )
    parser.add_argument("--version", action="version", version=f"xstab {xstab.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    command = parser.parse_args(arguments[:1]).command
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log's encoding may lack the letters of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return importlib.import_module(f"xstab.cli.{command}").main(arguments[1:])
    except (XstabError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
