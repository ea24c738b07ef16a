"""A history's time as its versions and its rows grow, and the memory of its largest job."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from compare import table
from xgboost import XGBClassifier

CASES = [(4, 2000), (40, 2000), (3, 100_000), (12, 100_000)]  # versions and rows, in pairs


def run(versions: int, rows: int) -> tuple[float, float]:
    """Wall seconds on one core, and the most GB that any one process held."""
    with tempfile.TemporaryDirectory() as name:
        folder, shipped = Path(name), {}
        for number in range(versions):
            model = XGBClassifier(max_depth=4, n_jobs=1).fit(*table(2 * number, text=False))
            model.save_model(folder / f"{number}.json")
            cells, bad = table(2 * number + 1, text=False, rows=rows)
            cells.assign(bad=bad).to_parquet(folder / f"{number}.parquet")
            shipped[f"v{number}"] = {"model": f"{number}.json", "rows": f"{number}.parquet"}
        history = {"adverse": 1, "label": "bad", "versions": shipped}
        (folder / "config.yaml").write_text(json.dumps({"histories": {"h": history}}))
        command, peak = [sys.executable, "-m", "xstab", "run", "--cores", "1"], 0
        start = time.perf_counter()
        with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, *map(held, process.children(recursive=True)), 0)
                time.sleep(0.1)
        assert process.returncode == 0
    return time.perf_counter() - start, peak / 1e9


def held(process: psutil.Process) -> int:
    """Linux keeps each process's own peak."""
    try:
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return next((1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM")), 0)


def measure() -> list[dict]:
    lines = []
    for (few, rows), (many, _) in zip(CASES[::2], CASES[1::2], strict=True):
        (short, _), (seconds, peak) = run(few, rows), run(many, rows)
        work = f"A history of {many} versions, with {rows:,} rows each"
        line = {"work": work, "seconds": seconds, "note": f"{peak:.2f} GB"}
        lines.append(line | {"peer": f"{few} versions", "peer_seconds": short})
    return lines


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    print(*measure(), sep="\n")
