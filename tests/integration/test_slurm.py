import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import shipped
from own_code import judged, own_study
from workspace import ROOT, Workspace, needs, study

import xstab

PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "unshare", "ip")
pytestmark = needs(
    all(map(shutil.which, PROGRAMS))
    and subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode == 0,
    "SLURM, munge, iproute2 and the right to make a network namespace",
)
CONFIG = study(controls=[], explainers={"lime": {"rows": 10}})


def on_a_cluster(space, *options, **variables):
    """The finished process, and the allocation of each job that it submitted."""
    command = space.command(*options, "--profile", str(ROOT / "profiles/slurm"), cores=None)
    command += [
        "--seconds-between-status-checks",
        "1",
        "--slurm-init-seconds-before-status-checks",
        "1",
    ]
    with tempfile.TemporaryDirectory() as state:  # short, since it holds a socket
        done = subprocess.run(
            ["bash", str(ROOT / "tests/cluster/with_slurm.sh"), state, *command],
            cwd=space.folder,
            env=os.environ | {"XSTAB_SLURM_PARTITION": "cpus"} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert Path(state, "jobs.txt").exists(), done.stdout
        lines = Path(state, "jobs.txt").read_text().splitlines()
    return done, [
        dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines
    ]


def test_a_study_on_slurm_gives_the_numbers_of_a_local_run(tmp_path):
    local = Workspace(tmp_path / "local").write(CONFIG)
    count = local.pending().total()
    local.run_here()
    remote = Workspace(tmp_path / "remote").write(CONFIG)
    done, jobs = on_a_cluster(remote)
    assert done.returncode == 0, done.stdout[-5000:]

    pd.testing.assert_frame_equal(remote.pairs("s"), local.pairs("s"), check_exact=True)
    assert {(job["Partition"], job["JobState"]) for job in jobs} == {("cpus", "COMPLETED")}
    assert 0 < len(jobs) < count  # small jobs are grouped
    assert not any("gpu" in job.get("TresPerJob", "") for job in jobs)


def test_a_users_own_model_on_slurm_is_the_one_of_a_local_run(tmp_path):
    shifts = {"rolling": {"column": "opened", "cutoffs": ["2021-01-01", "2022-01-01"]}}
    space = own_study(tmp_path, shifts=shifts).run_here()
    job = [job for job in space.plan().jobs.values() if job.stage == "train"][-1]
    rows = judged(space)
    wanted = xstab.load_model(space.results, "s", update="retrain").predict_proba(rows)
    (tmp_path / job.output).unlink()
    done, jobs = on_a_cluster(space, job.output)
    assert (done.returncode, len(jobs)) == (0, 1), done.stdout[-5000:]
    found = xstab.load_model(space.results, "s", update="retrain").predict_proba(rows)
    assert found.tolist() == wanted.tolist()


def test_a_history_on_slurm_is_written_although_it_misses_a_gate(tmp_path):
    space = shipped.history(tmp_path, 2, fail_under={"same_main_reason": 0.95})
    done, jobs = on_a_cluster(space)
    assert done.returncode == 1 and "misses a gate" in done.stdout, done.stdout[-5000:]
    assert {job["JobState"] for job in jobs} == {"COMPLETED"} and len(jobs) >= 6
    assert not pd.read_csv(space.results / "cards/gates.csv")["passed"].any()


def test_training_asks_the_gpu_partition_for_a_gpu(tmp_path):
    space = Workspace(tmp_path).write(CONFIG)
    job = next(job for job in space.plan().jobs.values() if job.stage == "train")
    space.run(job.inputs["data"])
    options = (job.output, "--retries", "0")
    done, jobs = on_a_cluster(space, *options, XSTAB_SLURM_GPU_PARTITION="gpus")

    allocations = [(job["Partition"], job["TresPerJob"], job["NodeList"]) for job in jobs]
    assert allocations == [("gpus", "gres:gpu:1", "node2")]
    assert jobs[0]["MinMemoryNode"] == f"{job.memory_mb(1, gpu=True)}M" != f"{job.memory_mb(1)}M"
    if done.returncode:  # the node's GPU is a pretend one, and the job's message must come home
        assert "Error: A GPU was asked for" in done.stdout
