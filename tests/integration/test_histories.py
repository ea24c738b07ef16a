"""A history under Snakemake: a killed run, a new version, and a missed gate."""

import os
import signal
import subprocess
import time

from shipped import config, history

import xstab

GATES = {"fail_under": {"same_main_reason": 0.95}}


def written(space):
    files = [*space.results.glob("_store/*/*.*"), *space.results.glob("cards/audits/*/*/*.*")]
    return {path: path.stat().st_mtime_ns for path in files if not path.name.startswith(".")}


def test_a_killed_run_resumes_and_a_new_version_runs_only_its_own_jobs(tmp_path):
    space = history(tmp_path, 2, **GATES)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        space.command(cores=1), cwd=tmp_path, start_new_session=True, **quiet
    ) as run:
        while run.poll() is None and len(list(space.results.glob("_store/explain_version/v*"))) < 2:
            time.sleep(0.05)
        os.killpg(run.pid, signal.SIGKILL)
    assert not (space.results / "cards/history.csv").exists()
    space.run("--unlock")
    done = space.run(check=False)
    assert done.returncode == 1 and "The newest version, Q2, misses 1 gate." in done.stdout

    before = written(space)
    space.write(config(3, baseline="Q2", **GATES))
    assert xstab.run(space.config, tmp_path).history().passed
    assert before.items() < written(space).items()
    space.write(config(3, **GATES))
    assert not xstab.run(space.config, tmp_path).history().passed
    assert before.items() < written(space).items()
