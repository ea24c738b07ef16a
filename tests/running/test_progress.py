import io
import sys
from dataclasses import replace

import pytest

from xstab.plan.job import LOGS, Job, Plan
from xstab.running.progress import SECONDS_PER_JOB, Display, Progress, plan_line


def job(rule, name, seconds):
    empty = {"inputs": {}, "settings": {}, "functions": {}, "code": "", "digest": ""}
    return Job(
        name=name,
        stage=rule,
        output=f"results/_store/{rule}/{name}",
        label=f"Doing {name}",
        seconds=seconds - SECONDS_PER_JOB,
        **empty,
    )


LONG, OTHER, SHORT = job("train", "long", 60), job("train", "other", 30), job("score", "short", 10)
PLAN = Plan(
    {each.name: each for each in (LONG, OTHER, SHORT)},
    config={"studies": {"s": {}}, "surrogates": {}},
)
COUNTS = {"train": 2, "score": 1, "all": 1, "total": 4}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_jobs_count_by_their_work_and_a_running_one_in_part():
    progress = Progress(PLAN, COUNTS)
    assert (progress.total, progress.share(0), progress.seconds_left(0)) == (3, 0, None)
    progress.start(LONG, 0)
    assert progress.share(20) == pytest.approx(0.2)
    progress.finish(LONG, 60)
    assert (progress.share(60), progress.seconds_left(60)) == pytest.approx((0.6, 40))


def test_the_time_left_follows_the_machine_and_the_share_never_falls():
    progress = Progress(PLAN, COUNTS)
    progress.start(OTHER, 0)
    before = progress.share(109)
    progress.finish(OTHER, 110)  # with the plan's ten seconds on both sides, three times as slow
    assert progress.seconds_left(110) == pytest.approx(3 * 60 + 10)
    assert progress.share(110) == before > 110 / 300


def test_stored_work_is_left_out_unless_it_is_forced(tmp_path):
    (tmp_path / LONG.output).parent.mkdir(parents=True)
    (tmp_path / LONG.output).touch()
    for trainings, share in [(1, 10 / 40), (2, 10 / 100)]:
        progress = Progress(PLAN, {"train": trainings, "score": 1})
        progress.start(SHORT, 0)
        progress.finish(SHORT, 10)
        assert progress.share(10) == pytest.approx(share)


def test_a_retry_counts_once_and_the_end_is_all_of_the_work():
    progress = Progress(PLAN, {"score": 1})
    for now in (0, 5):
        progress.start(SHORT, now)
    progress.finish(SHORT, 7)
    assert (progress.finished, progress.share(7)) == (1, 1)


def test_the_plan_is_one_line():
    assert plan_line(PLAN, 3) == "Running 3 jobs for the study s."
    assert plan_line(PLAN, 1) == "Running 1 of 3 jobs for the study s."


def watch(progress):
    display, now = Display(progress), 0
    for each, seconds in [(LONG, 60), (OTHER, 30), (SHORT, 10)]:
        progress.start(each, now)
        for _ in range(seconds):
            display.show(now := now + 1)
        progress.finish(each, now)
    display.close(now)


def test_a_file_gets_a_line_for_each_tenth(capsys):
    watch(Progress(PLAN, COUNTS))
    lines = capsys.readouterr().err.split("\n")[:-1]
    assert len(lines) == 10
    assert lines[1] == " 20% 0/3 jobs, 00:20, about 01:20 left. Doing long"
    assert lines[-1] == "100% 3/3 jobs, 01:40"


def test_a_terminal_gets_one_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    watch(Progress(PLAN, COUNTS))
    drawn = sys.stderr.getvalue()
    assert drawn.count("\n") == 1
    assert " 20%|" in drawn and "about 01:20 left" in drawn
    assert drawn.split("\r")[-1].startswith("100%|")


def test_a_download_shows_its_own_progress(tmp_path, capsys):
    fetching = replace(job("download", "t.csv", 1), output="resources/downloads/t.csv")
    progress = Progress(Plan(PLAN.jobs | {"t.csv": fetching}), COUNTS | {"download": 1})
    (tmp_path / LOGS / "download").mkdir(parents=True)
    (tmp_path / LOGS / "download/t.csv.log").write_text("Doing t.csv\n\r 0%| |\r 45%|## | 9M/20M")
    progress.start(LONG, 0)
    progress.start(fetching, 0)
    Display(progress).close(1)
    assert capsys.readouterr().err.endswith("Fetching t.csv: 45%|## | 9M/20M\n")
