"""Each part of Snakemake that xstab uses without a promise, on the real thing and without it."""

import json
import subprocess
import sys
from pathlib import Path

from xstab.running import internals

SNAKEFILE = """
import json
from xstab.running import internals

internals.allow_braces_in_folder(workflow)

rule first:
    output: "first"
    shell: "touch first"

onstart:
    limited = workflow.scheduler.job_rate_limiter is not None
    internals.lift_default_rate_limit(workflow)
    print(json.dumps({
        "is_main_process": internals.is_main_process.__wrapped__(workflow),
        "overwrite_configfiles": [path.name for path in internals.config_files(workflow)],
        "deployment_method": internals.uses_conda.__wrapped__(workflow),
        "overwrite_resources": [internals.gets_gpu(workflow, r) for r in ("first", "no", "other")],
        "persistence_backend": str(workflow.workflow_settings.persistence_backend),
        "job_rate_limiter": [limited, workflow.scheduler.job_rate_limiter],
    }))
"""


def test_snakemake_has_every_part(tmp_path):
    folder = tmp_path / "{a}"
    folder.mkdir()
    (folder / "Snakefile").write_text(SNAKEFILE)
    (folder / "given.yaml").write_text("a: 1")
    options = [
        "--cores",
        "1",
        "--configfile",
        "given.yaml",
        "--set-resources",
        "first:gpu=1",
        "no:gpu=0",
    ]
    said = subprocess.check_output([sys.executable, "-m", "snakemake", *options], cwd=folder)
    assert json.loads(said) == {
        "is_main_process": True,
        "overwrite_configfiles": ["given.yaml"],
        "deployment_method": False,
        "overwrite_resources": [True, False, False],
        "persistence_backend": "db",
        "job_rate_limiter": [True, None],
    }


def test_the_scheduler_installs_exit_gracefully_for_sigterm(tmp_path):
    (tmp_path / "Snakefile").write_text(
        "import signal\nfrom xstab.running import internals\ninternals.handle_sigterm(print)\n"
        "rule a:\n    shell: 'true'\nonstart:\n    print(signal.getsignal(signal.SIGTERM) is print)"
    )
    command = [sys.executable, "-m", "snakemake", "--cores", "1"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "True\n"


def test_without_the_parts_a_run_is_a_plain_local_one(tmp_path, monkeypatch):
    Path(tmp_path, "{a}").mkdir()
    monkeypatch.chdir(tmp_path / "{a}")
    bare = object()
    assert internals.is_main_process(bare)
    assert internals.config_files(bare) == []
    assert not internals.uses_conda(bare)
    assert internals.forget_inputs(bare, "file") is None
    assert not internals.gets_gpu(bare, "train")
    assert internals.allow_braces_in_folder(bare) is internals.lift_default_rate_limit(bare) is None
