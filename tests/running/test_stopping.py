"""However a run is stopped, it ends, and so does all that it started."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from own_code import own_study

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux adopts orphans")

SOURCE = """
import multiprocessing, os, signal, subprocess, time
from pathlib import Path
import joblib
from sklearn.dummy import DummyClassifier

class Model(DummyClassifier):
    def fit(self, rows, labels):
        if not Path("started").exists():
            subprocess.run("trap '' TERM INT HUP; sleep 900 &", shell=True, start_new_session=True)
            joblib.Parallel(2)(joblib.delayed(abs)(n) for n in range(2))
            fork = multiprocessing.get_context("fork")
            fork.Process(target=time.sleep, args=[900], daemon=True).start()
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            Path("started").write_text(str(os.getpid()))
            while Path("wait").exists():
                time.sleep(0.1)
        return super().fit(rows, labels)
"""
OPTIONS = ["--cores", "1", "--until", "train_on_cpu"]
COMMAND = [sys.executable, "-m", "xstab", "run", *OPTIONS]
SCRIPT = [sys.executable, "-c", f"import xstab; xstab.run('config.yaml', options={OPTIONS})"]


@pytest.fixture
def space(tmp_path):
    models = {"m": {"kind": "mine.py:Model"}}
    return own_study(tmp_path, source=SOURCE, models=models, explainers={"kernel_shap": {}})


def left_in(folder, seconds=0):
    """The processes that work in this folder, and have not ended within this time."""
    deadline = time.monotonic() + seconds
    while True:
        found = [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(folder)]
        if not found or time.monotonic() > deadline:
            return found
        time.sleep(0.1)


@contextmanager
def fitting(space, command, ignored=()):
    """Yield a run whose model has started its processes, and waits."""

    def as_at_a_terminal():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN if number in ignored else signal.SIG_DFL)

    (space.folder / "wait").touch()
    with (log := space.folder / "said").open("w") as said:
        options = {"start_new_session": True, "preexec_fn": as_at_a_terminal}
        run = subprocess.Popen(command, cwd=space.folder, stdout=said, stderr=said, **options)
    try:
        while not (space.folder / "started").exists():
            assert run.poll() is None, log.read_text()
            time.sleep(0.1)
        yield run
    finally:
        for process in left_in(space.folder):
            with suppress(psutil.Error):
                process.kill()
        run.wait()


@pytest.mark.parametrize(
    ("command", "send", "number"),
    [
        (COMMAND, os.kill, signal.SIGTERM),
        (COMMAND, os.killpg, signal.SIGINT),
        (SCRIPT, os.kill, signal.SIGTERM),
        (None, os.kill, signal.SIGHUP),
    ],
    ids=["command", "ctrl-c", "python", "snakemake"],
)
def test_a_signal_stops_the_run_which_says_so_and_can_go_on(space, command, send, number):
    command = command or space.command("--no-hooks", *OPTIONS, cores=None)
    with fitting(space, command) as run:
        send(run.pid, number)
        assert run.wait(timeout=120) != 0
        assert left_in(space.folder) == []
    said = (space.folder / "said").read_text()
    assert f"Stopping on {number.name}." in said
    assert "Traceback" not in said
    assert not list(space.folder.glob(".snakemake/locks/*"))
    if command is COMMAND and number == signal.SIGTERM:
        subprocess.run(command, cwd=space.folder, check=True)
        assert space.stored("train_on_cpu/*")


@pytest.mark.parametrize(
    ("command", "send"), [(COMMAND, os.killpg), (SCRIPT, os.kill)], ids=["group", "python"]
)
def test_nothing_outlives_kill_9(space, command, send):
    with fitting(space, command) as run:
        send(run.pid, signal.SIGKILL)
        assert left_in(space.folder, seconds=120) == []


def test_a_run_under_nohup_goes_on_and_its_end_leaves_nothing(space):
    with fitting(space, COMMAND, ignored=[signal.SIGHUP]) as run:
        os.killpg(run.pid, signal.SIGHUP)
        (space.folder / "wait").unlink()
        assert run.wait(timeout=280) == 0  # joblib's idle workers would leave after 300
        assert left_in(space.folder) == []


def test_a_killed_job_is_noticed_although_its_workers_live(space):
    with fitting(space, COMMAND) as run:
        os.kill(int((space.folder / "started").read_text()), signal.SIGKILL)
        assert run.wait(timeout=120) == 1
        assert left_in(space.folder) == []
    assert "was ended by signal 9" in (space.folder / "said").read_text()
