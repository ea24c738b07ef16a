"""The command line and the environment that start Snakemake for `xstab run` and `xstab.run`."""

import getpass
import os
import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import yaml

from xstab.config.bundle import ROOT
from xstab.config.files import check_file
from xstab.errors import XstabError, suggest

STUDIES = {"default": ROOT / "config.yaml"} | {
    p.stem: p for p in sorted(ROOT.glob("studies/*.yaml"))
}
PROFILES = ROOT / "profiles"
TAKE_A_NAME = ("profile", "--directory", "-d")  # options whose value may look like a study's name
FULL_LOG = "XSTAB_FULL_LOG"  # set in Snakemake's environment, it keeps Snakemake's own log


def snakefile() -> str:
    """The path of xstab's Snakefile, for a `module` of your own workflow."""
    return str(ROOT / "Snakefile")


def snakemake_command(arguments: list[str]) -> list[str]:
    """Configs and the target `prune` are xstab's arguments, and the rest are Snakemake's."""
    names, options = _split([part for word in arguments for part in _flag_and_value(word)])
    options = _with_bundled_profiles(options)
    usual = _directory(options) / "config.yaml"
    targets = [name for name in names if name == "prune"]
    configs = [config_file(name) for name in names if name not in targets]
    if not configs and not _has(options, "--configfile") and usual.is_file():
        configs = [config_file(str(usual))]

    command = [sys.executable, "-P", "-m", "snakemake", *targets, "--snakefile", snakefile()]
    if not _has(options, "--workflow-profile"):
        # Or a `profiles/default` of the user's folder would take the place of xstab's.
        command += ["--workflow-profile", "none", *_default_options()]
    if not _has(options, "--logger=") and "--logger" not in options:
        command += ["--logger", "xstab"]
    if configs:
        command += ["--configfile", *map(str, configs)]
    if not _has(options, "--cores", "-c", "--jobs", "-j", "--profile"):
        command += ["--cores", "all"]
    return command + options


def environment(command: list[str]) -> dict[str, str]:
    """This process's variables. If the user's cache cannot be written, the run keeps its own.

    Snakemake cannot start without one, and numba and matplotlib would redo their work in each job.
    """
    variables, own = dict(os.environ), _directory(command).absolute() / ".snakemake"
    try:
        getpass.getuser()
    except (KeyError, OSError):  # Snakemake logs the name, and a container's user may have none
        variables["USER"] = str(os.getuid())
    try:
        home = Path.home()
    except RuntimeError:  # neither HOME nor an account, without which Snakemake cannot start
        return variables | {"HOME": str(own)}
    try:
        cache = Path(variables.get("XDG_CACHE_HOME") or home / ".cache", "snakemake")
        cache.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache).close()
    except OSError:
        variables["XDG_CACHE_HOME"] = str(own / ".cache")
        variables.setdefault("MPLCONFIGDIR", str(own / ".cache" / "matplotlib"))
    return variables


def _directory(options: list[str]) -> Path:
    value_of = dict(pairwise(options))
    return Path(value_of.get("--directory", value_of.get("-d", ".")))


def _default_options() -> Iterator[str]:
    """The default profile as options. Given as a profile, it would print a line on every run."""
    for key, value in yaml.safe_load((PROFILES / "default/config.yaml").read_bytes()).items():
        yield f"--{key}"
        if value is not True:
            yield from value if isinstance(value, list) else [value]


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


def config_file(name: str) -> Path:
    """The file of this name, or else the ready-made study."""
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
