"""`xstab run [CONFIG] [snakemake options]`."""

import argparse
import os
import sys
from itertools import pairwise
from pathlib import Path

import yaml

from xstab.config.bundle import ROOT
from xstab.errors import XstabError, suggest

STUDIES = {"default": ROOT / "config.yaml"} | {
    p.stem: p for p in sorted(ROOT.glob("studies/*.yaml"))
}
PROFILES = ROOT / "profiles"


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="xstab run",
        usage="xstab run [CONFIG ...] [snakemake options]",
        description="Run a config, and write results/ in the current folder.",
        epilog="Other options go to Snakemake, such as --cores 4, --dry-run, --unlock, "
        "--config trials=3, --profile gpu and --profile slurm. The default is all cores.",
    )
    parser.add_argument(
        "CONFIG",
        nargs="*",
        help="a file (by default config.yaml, or else the default study) or a ready-made study: "
        f"{', '.join(STUDIES)}. `prune` in its place removes stored files that no study needs",
    )
    if {"-h", "--help"} & set(arguments):
        parser.parse_args(["--help"])
    command = snakemake_command(arguments)
    sys.stdout.flush()
    os.execv(command[0], command)  # so that signals and the exit status are Snakemake's own


def snakemake_command(arguments: list[str]) -> list[str]:
    """The leading arguments are configs or the target `prune`, and the rest are options."""
    count = next((i for i, word in enumerate(arguments) if word.startswith("-")), len(arguments))
    names, options = arguments[:count], _with_bundled_profiles(arguments[count:])
    targets = [name for name in names if name == "prune"]
    configs = [_config(name) for name in names if name not in targets]
    if not configs and not _has(options, "--configfile") and Path("config.yaml").is_file():
        configs = [_config("config.yaml")]

    command = [
        sys.executable,
        "-P",
        "-m",
        "snakemake",
        *targets,
        "--snakefile",
        str(ROOT / "Snakefile"),
    ]
    # Named outright, or a `profiles/default` of the user's folder would take its place.
    command += ["--workflow-profile", str(PROFILES / "default")]
    if configs:
        command += ["--configfile", *map(str, configs)]
    if not _has(options, "--cores", "-c", "--jobs", "-j", "--profile"):
        command += ["--cores", "all"]
    return command + options


def _config(name: str) -> Path:
    path = Path(name)
    if not path.is_file():
        if path.stem not in STUDIES or path.parent.name not in ("", "studies"):
            raise XstabError(
                f"{name} is neither a file nor a ready-made study. {suggest(name, STUDIES)}"
            )
        return STUDIES[path.stem]
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise XstabError(f"{name} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise XstabError(f"{name} is not a config. For a table, run `xstab init` on it first.")
    return path.resolve()


def _with_bundled_profiles(options: list[str]) -> list[str]:
    """`--profile gpu` and `--profile profiles/gpu` mean xstab's, unless the folder has its own."""
    words = [
        part
        for word in options
        for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    ]
    for place, (flag, name) in enumerate(pairwise(words), start=1):
        bundled = PROFILES / name.removeprefix("profiles/")
        if flag == "--profile" and not Path(name).exists() and bundled.is_dir():
            words[place] = str(bundled)
    return words


def _has(options: list[str], *flags: str) -> bool:
    return any(word.startswith(flags) for word in options)
