"""The launcher and the server, without Snakemake."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock

import psutil
import pytest
from workspace import Workspace, checkout, study

from xstab.stages import record

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its jobs")
ENDLESS = {"kind": "mlp", "epochs": 100_000}


class Jobs:
    """A frozen plan whose data is ready, and a copy of xstab to run it."""

    def __init__(self, folder):
        self.root = checkout(folder / "checkout")
        self.launcher = [sys.executable, "-P", self.root / "workflow/xstab/running/launch.py"]
        config = study(models={"net": {"kind": "mlp", "epochs": 2}, "endless": ENDLESS})
        self.folder = Workspace(folder / "work").write(config).folder
        plan = Workspace(self.folder).plan()
        self.short, self.endless = (
            next(job for job in plan.jobs.values() if job.label == f"Training {name}")
            for name in ("net", "endless")
        )
        with chdir(self.folder), mock.patch.dict(os.environ):
            self.frozen = record.begin(plan)
            for job in plan.jobs.values():
                if job.stage in ("prepare", "shift:encode"):
                    job.work()(job)

    @contextmanager
    def server(self):
        with tempfile.TemporaryDirectory() as short, socket.socket(socket.AF_UNIX) as listener:
            self.address = f"{short}/server/socket"
            Path(self.address).parent.mkdir()
            listener.bind(self.address)
            listener.listen()
            with subprocess.Popen(
                [*self.launcher, "--serve", str(listener.fileno())],
                cwd=self.folder,
                stdin=subprocess.PIPE,
                pass_fds=[listener.fileno()],
            ) as process:
                yield process

    def launch(self, job, *, gpus=0, python=sys.executable, served=True):
        (self.folder / "log").unlink(missing_ok=True)
        options = ["--threads", "1", "--gpus", str(gpus), *["--server", self.address] * served]
        command = [python, *self.launcher[1:], self.frozen, job.name, "log", *options]
        return subprocess.Popen(command, cwd=self.folder)

    def started(self, job, **options):
        launcher = self.launch(job, **options)
        while not (self.folder / "log").exists():
            assert launcher.poll() is None
            time.sleep(0.02)
        return launcher

    def errors(self):
        return record.errors(self.folder / record.RUNS / self.frozen.parent.name)


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    return Jobs(tmp_path_factory.mktemp("jobs"))


@pytest.fixture(scope="module")
def server(jobs):
    with jobs.server() as process:
        yield psutil.Process(process.pid)


def test_a_forked_job_writes_the_bytes_of_one_that_starts_alone(jobs, server):
    written = []
    for served in (True, True, False):
        assert jobs.launch(jobs.short, served=served).wait() == 0
        written.append((jobs.folder / jobs.short.output).read_bytes())
        (jobs.folder / jobs.short.output).unlink()
    assert written[0] == written[1] == written[2]


def test_only_the_server_imports_torch_and_a_killed_launcher_takes_its_job_along(jobs, server):
    with jobs.started(jobs.endless) as launcher:
        (job,) = server.children()
        processes = (server, psutil.Process(launcher.pid))
        loaded = [any("libtorch" in part.path for part in p.memory_maps()) for p in processes]
        launcher.kill()
    assert loaded == [True, False]
    job.wait(timeout=60)


def test_a_job_that_the_system_kills_fails_with_a_message(jobs, server):
    with jobs.started(jobs.endless) as launcher:
        server.children()[0].kill()
    assert launcher.returncode == 1
    assert any("Training endless was ended by signal 9" in text for text in jobs.errors())


def test_a_job_of_another_environment_runs_there_and_ends_with_the_run(jobs):
    other = Path(sys.executable).with_name("python" + "3" * (not sys.executable.endswith("3")))
    with jobs.server() as process, jobs.started(jobs.endless, python=other) as launcher:
        children = psutil.Process(process.pid).children()
        process.stdin.close()
        assert launcher.wait(timeout=60) == 1
        assert process.wait(timeout=60) == 0
        assert not Path(jobs.address).parent.exists()
    assert children == []


def test_an_edit_to_code_that_the_server_has_loaded_stops_the_job(jobs):
    source = jobs.root / "workflow/xstab/fitting/stack.py"
    original = source.read_text()
    with jobs.server():
        assert jobs.launch(jobs.short).wait() == 0
        source.write_text(original + "\nprint('edited')\n")
        status = jobs.launch(jobs.short).wait()
        source.write_text(original)
    assert status == 1
    assert "xstab's code changed during the run. Start the run again." in jobs.errors()
