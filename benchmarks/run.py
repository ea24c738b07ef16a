"""Time xstab beside its peers on one core, and print a Markdown table."""

import argparse
import importlib
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

PARTS = (
    "speed",
    "scale",
    "rope",
    "compare",
    "stabilise",
    "advise",
    "history",
    "trees",
    "runs",
    "gpu",
)


def measure(part: str) -> list[dict[str, Any]]:
    return importlib.import_module(part).measure()


def line(result: dict[str, Any]) -> str:
    ours, theirs = result["seconds"], result.get("peer_seconds")
    peer = [result["peer"], f"{theirs:.3g}", f"{theirs / ours:.3g}"] if theirs else [""] * 3
    return "| " + " | ".join([result["work"], f"{ours:.3g}", *peer, result["note"]]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; by default all")
    parts = parser.parse_args().parts or PARTS
    if not set(parts) <= set(PARTS):
        parser.error(f"choose from {', '.join(PARTS)}")
    for library in ("OMP", "MKL", "OPENBLAS"):
        os.environ[f"{library}_NUM_THREADS"] = "1"

    print("| Work | Seconds | Peer | Its seconds | Speed-up | Notes |")
    print("|---|--:|---|--:|--:|---|")
    for part in parts:
        # A fresh process, so that one part's memory does not count against the next.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            print(*map(line, pool.submit(measure, part).result()), sep="\n", flush=True)


if __name__ == "__main__":
    main()
