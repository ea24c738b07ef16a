"""`xstab run [CONFIG] [snakemake options]`."""

import argparse
import os
import sys
from itertools import pairwise
from pathlib import Path

from xstab.config.bundle import ROOT
from xstab.config.files import check_file
from xstab.errors import XstabError, suggest

STUDIES = {"default": ROOT / "config.yaml"} | {
    p.stem: p for p in sorted(ROOT.glob("studies/*.yaml"))
}
PROFILES = ROOT / "profiles"
TAKE_A_NAME = ("profile", "--directory", "-d")  # options whose value may look like a study's name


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
    """Configs and the target `prune` are xstab's arguments, and the rest are Snakemake's."""
    names, options = _split([part for word in arguments for part in _flag_and_value(word)])
    options = _with_bundled_profiles(options)
    value_of = dict(pairwise(options))
    usual = Path(value_of.get("--directory", value_of.get("-d", ".")), "config.yaml")
    targets = [name for name in names if name == "prune"]
    configs = [_config(name) for name in names if name not in targets]
    if not configs and not _has(options, "--configfile") and usual.is_file():
        configs = [_config(str(usual))]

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


def _flag_and_value(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith(("--profile=", "--directory=")) else [word]


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """Before the first option every word is a name. After it, only one that is clearly a config."""
    names: list[str] = []
    options: list[str] = []
    flag = None
    for word in words:
        flag = word if word.startswith("-") else flag
        config = word in STUDIES or (word.endswith((".yaml", ".yml")) and "=" not in word)
        value = flag == "--configfile" or (options and options[-1].endswith(TAKE_A_NAME))
        (names if flag is None or (config and not value) else options).append(word)
    return names, options


def _config(name: str) -> Path:
    path = Path(name)
    if not path.is_file():
        if path.stem not in STUDIES or path.parent.name not in ("", "studies"):
            raise XstabError(
                f"{name} is neither a file nor a ready-made study. {suggest(name, STUDIES)}"
            )
        return STUDIES[path.stem]
    check_file(path)
    return path.resolve()


def _with_bundled_profiles(options: list[str]) -> list[str]:
    """`--profile gpu` and `--profile profiles/gpu` mean xstab's, unless the folder has its own."""
    words = list(options)
    for place, (flag, name) in enumerate(pairwise(words), start=1):
        bundled = PROFILES / name.removeprefix("profiles/")
        if flag == "--profile" and not Path(name).exists() and bundled.is_dir():
            words[place] = str(bundled)
    return words


def _has(options: list[str], *flags: str) -> bool:
    return any(word.startswith(flags) for word in options)
