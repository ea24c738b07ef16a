"""`xstab run [CONFIG] [--full-log] [snakemake options]`."""

import argparse
import os
import sys

from xstab.running.command import FULL_LOG, STUDIES, environment, snakemake_command


def main(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        parser().parse_args(["--help"])
    if "--full-log" in arguments:
        os.environ[FULL_LOG] = "1"
    command = snakemake_command([word for word in arguments if word != "--full-log"])
    sys.stdout.flush()
    os.execve(command[0], command, environment(command))  # signals and the status are Snakemake's


def parser() -> argparse.ArgumentParser:
    found = argparse.ArgumentParser(
        prog="xstab run",
        usage="xstab run [CONFIG ...] [--full-log] [snakemake options]",
        description="Run a config, and write results/ in the current folder.",
        epilog="Other options go to Snakemake, such as --cores 4, --dry-run, --unlock, "
        "--config trials=3, --profile gpu and --profile slurm. The default is all cores.",
    )
    found.add_argument(
        "CONFIG",
        nargs="*",
        help="a file (by default config.yaml, or else the default study) or a ready-made study: "
        f"{', '.join(STUDIES)}. `prune` in its place removes stored files that neither "
        "the config nor a finished study needs",
    )
    found.add_argument(
        "--full-log", action="store_true", help="show Snakemake's log in place of the progress bar"
    )
    return found
