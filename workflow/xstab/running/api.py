"""`xstab.run`: a study from a script or a notebook."""

import io
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from xstab.config.limits import MOST_BYTES
from xstab.errors import XstabError
from xstab.plan import digest
from xstab.plan.job import RESULTS
from xstab.plan.run import plan_file
from xstab.running import stopping
from xstab.running.command import config_file, environment, snakemake_command
from xstab.running.results import Results
from xstab.stages import record


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    directory: str | os.PathLike[str] = ".",
    cores: int | str | None = None,
    *,
    options: Sequence[str] = (),
) -> Results:
    """Run a config as `xstab run` does, and return its results.

    `config` is a file, the name of a ready-made study, or a dict whose paths are relative to
    `directory`. The results go to `directory`/results. `cores` is all of them by default, and
    `options` go to Snakemake. A mistake in the config or a failed job raises `XstabError`. A
    history that misses a gate does not: see `results.history(name).passed`.

        results = xstab.run("config.yaml", cores=4)
        results.summary("loans").query("metric == 'sa'")
        print(results.recommendation("loans"))
    """
    directory = Path(directory).resolve()
    if isinstance(options, str):
        raise XstabError("options must be a list of words, such as ['--profile', 'slurm'].")
    if cores not in (None, "all") and not (str(cores).isdecimal() and int(cores) > 0):
        raise XstabError(f"cores must be a whole number from 1 on, or 'all', but is {cores!r}.")
    with _as_file(config, directory) as file:
        directory.mkdir(parents=True, exist_ok=True)
        words = [str(file), "--directory", str(directory), *map(str, options)]
        if cores:
            words += ["--cores", str(cores)]
        process = _complete(snakemake_command(words))
    folder = record.latest_run(directory, process.pid)
    if process.returncode and not (folder and record.missed_a_gate(folder)):
        messages = record.errors(folder) if folder else []
        raise XstabError("\n".join(messages) or "The run failed. Its output says why.")
    return Results(directory / RESULTS)


@contextmanager
def _as_file(config: Any, directory: Path) -> Iterator[Path]:
    """The config's file. It is planned here first, so that a mistake in it is an exception."""
    digest.of_file.cache_clear()  # a table may have changed since this process's last run
    if isinstance(config, str | os.PathLike):
        file = config_file(os.fspath(config))
        plan_file(_read(file), file, directory)
        yield file
    elif isinstance(config, Mapping):
        text = _as_json(config)
        plan_file(json.loads(text), directory / "config", directory)
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=directory, prefix=".", suffix=".json") as stream:
            print(text, file=stream, flush=True)
            yield Path(stream.name)
    else:
        raise XstabError(f"config must be a path or a dict, but is a {type(config).__name__}.")


def _read(file: Path) -> Any:
    """As Snakemake reads it: JSON first, where YAML would take 1e-3 for text."""
    try:
        return json.loads(file.read_bytes())
    except ValueError:
        return yaml.safe_load(file.read_bytes())


def _as_json(config: Mapping[str, Any]) -> str:
    """Piece by piece, since a list that is named many times is written out each time."""
    text = io.StringIO()
    for piece in json.JSONEncoder(default=_plain).iterencode(config):
        text.write(piece)
        if text.tell() > MOST_BYTES:
            raise XstabError(
                f"Written out, the config is above the limit of {MOST_BYTES / 1e6:g} MB."
            )
    return text.getvalue()


def _plain(value: Any) -> Any:
    """JSON for what a script may put in a config: arrays, ranges, paths and dates."""
    if isinstance(value, Mapping | range):
        return dict(value) if isinstance(value, Mapping) else list(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _complete(command: list[str]) -> subprocess.Popen:
    """Run the command to its end. A notebook shows only what passes through Python's streams."""
    streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    if sys.stdout.isatty():
        streams = {}
    variables = environment(command) | {stopping.CALLER: str(os.getpid())}
    sys.stdout.flush()
    with (
        subprocess.Popen(command, env=variables, text=True, errors="replace", **streams) as process,
        stopping.exit_on_signals(),
    ):
        try:
            for line in process.stdout or ():
                print(line, end="", flush=True)
            process.wait()
        except BaseException:
            process.terminate()
            print(process.communicate()[0] or "", end="", flush=True)
            raise
    return process
