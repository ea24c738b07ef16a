"""After a fault, running again keeps finished work and gives the numbers of an undisturbed run."""

import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import pandas as pd
import psutil
import pytest
import torch
from workspace import ROOT, Workspace, study

import xstab

# Its updated stack takes 1.4 MB, and every file before that one less than 1 MB.
CONFIG = study(models={"net": {"kind": "mlp", "depth": 2, "width": 290, "epochs": 8}})
TARGET = "results/s/pairs.parquet"


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("undisturbed")).write(CONFIG).run_here().pairs()


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path).write(CONFIG)


@contextmanager
def training(space):
    """Yield a running Snakemake that has finished one training job and started the other."""
    with subprocess.Popen(
        space.command(TARGET, cores=1),
        cwd=space.folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as at a terminal
    ) as process:
        try:
            while len(list(space.results.glob("logs/train/*.log"))) < 2:
                assert process.poll() is None
                time.sleep(0.05)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def assert_resumes(space, undisturbed):
    finished = space.stored()
    assert len(space.stored("train/*")) == 1
    space.run(TARGET)
    assert finished.items() <= space.stored().items()
    pd.testing.assert_frame_equal(space.pairs(), undisturbed, check_exact=True)


def survivors(process, seconds):
    """The processes of a run's session that have not ended within this time."""
    deadline = time.monotonic() + seconds
    while True:
        alive = []
        for other in psutil.process_iter():
            with suppress(psutil.Error, ProcessLookupError):
                if os.getsid(other.pid) == process.pid and other.status() != psutil.STATUS_ZOMBIE:
                    alive.append(other.cmdline())
        if not alive or time.monotonic() > deadline:
            return alive
        time.sleep(0.1)


def test_ctrl_c(space, undisturbed):
    with training(space) as process:
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(timeout=120) != 0
        assert survivors(process, seconds=0) == []
    assert not list(space.results.rglob(".partial*"))
    assert_resumes(space, undisturbed)


def test_kill_9_of_snakemake_alone_ends_its_jobs_too(space, undisturbed):
    with training(space) as process:
        assert len(survivors(process, seconds=0)) >= 4  # Snakemake, server, launcher and job
        process.kill()
        process.wait()
        assert survivors(process, seconds=60) == []
    space.run("--unlock")
    assert_resumes(space, undisturbed)


def test_a_failed_write(space, undisturbed):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    failed = space.run(TARGET, "--keep-going", check=False, preexec_fn=small_disk)
    assert failed.returncode == 1
    assert "File too large. Finished work is kept." in failed.stdout
    assert not list(space.results.rglob(".partial*"))
    assert_resumes(space, undisturbed)


def test_an_edit_to_the_config_does_not_reach_a_running_workflow(space, undisturbed):
    with training(space) as process:
        space.write(study(shifts={"gaussian": {"sigma": 0.7}}, top_k=[1]))
        assert process.wait(timeout=600) == 0
    pd.testing.assert_frame_equal(space.pairs(), undisturbed, check_exact=True)


def test_prune_refuses_during_a_run_and_keeps_its_work_once_it_is_killed(space):
    with training(space) as process:
        os.killpg(process.pid, signal.SIGSTOP)
        stale = space.results / "_store/train/stale.safetensors"
        stale.touch()
        before = space.stored()
        refused = space.run("prune", check=False)
        assert refused.returncode == 1
        assert "Error: A run is using this folder" in refused.stdout
        assert "Traceback" not in refused.stdout
        assert space.stored() == before
    space.run("prune")
    assert set(space.stored()) == set(before) - {stale}


def test_a_run_makes_deleted_results_anew_and_names_those_that_are_cut_short(space):
    space.write(study()).run()
    expected = xstab.load_attributions(space.results, "s")
    for pattern in ("_store/explain/*", "summary.txt", "s/pairs.parquet"):
        for path in (deleted := list(space.results.glob(pattern))):
            path.unlink()
        space.run()
        assert deleted and all(path.exists() for path in deleted)
    pd.testing.assert_frame_equal(xstab.load_attributions(space.results, "s"), expected)

    weights = min(space.stored("train/*"))
    os.truncate(weights, 100)
    failed = space.run(check=False)
    assert failed.returncode == 1
    assert "Warning: Stored files were cut short" in failed.stdout
    assert f"Error: results/_store/train/{weights.name} is damaged" in failed.stdout
    weights.unlink()
    space.run()


def test_a_deleted_figure_is_noticed_and_the_advice_restores_it(space):
    space.write(study()).run()
    (figure := min(space.results.glob("s/figures/*.png"))).unlink()
    assert "'results/s/figures'. Delete them" in space.run().stdout
    (space.results / "report.html").unlink()
    assert "Error: results/s/figures has lost some" in space.run(check=False).stdout
    shutil.rmtree(figure.parent)
    assert "Warning: Stored" not in space.run().stdout
    assert figure.exists()


def test_a_mistake_in_the_config_stops_the_run_with_one_line(space):
    failed = space.write(study(shifts={"gaussian": {"sigma": -1}})).run(check=False)
    assert failed.returncode == 1
    assert failed.stdout.splitlines()[-1] == (
        "Error: config.yaml: studies.s.shifts.gaussian.sigma: "
        "should be greater than or equal to 0, but is -1."
    )
    assert "Traceback" not in failed.stdout
    assert not space.results.exists()


def test_a_wrong_checksum_reaches_the_terminal(space, tmp_path):
    (tmp_path / "heloc_dataset_v1.csv").write_text("not the file")
    mirror = {"XSTAB_DATA_MIRROR": str(tmp_path)}
    failed = space.write(study(dataset="heloc")).run(check=False, env=mirror)
    assert f"Error: {tmp_path}/heloc_dataset_v1.csv has the wrong checksum" in failed.stdout
    assert "Traceback" not in failed.stdout


def test_the_gpu_profile_gives_a_gpu_to_training_and_explaining_alone(space):
    profile = ("--profile", str(ROOT / "profiles/gpu"))
    commands = space.run(*profile, "--dry-run", "--printshellcmds").stdout.splitlines()
    assert not space.results.exists()
    on_gpu = {
        line.split("results/logs/")[1].split("/")[0] for line in commands if "--gpus 1" in line
    }
    assert on_gpu == {"train", "explain"}

    done = space.run(TARGET, *profile, check=False)
    if torch.cuda.is_available():
        assert done.returncode == 0, done.stdout
    else:
        assert "Error: A GPU was asked for, but PyTorch" in done.stdout
