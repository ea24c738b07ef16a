"""Run one job of a frozen plan: `python -P launch.py PLAN JOB LOG [--threads N] [--gpus N]`.

It is started by path, and loads the xstab beside it, so that the code that runs is the code
that was planned, in whichever environment the job has.
"""

import argparse
import gc
import importlib.util
import os
import sys
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("plan", "job", "log"):
        parser.add_argument(name)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--gpus", type=int, default=0)
    args = parser.parse_args()

    # One thread inside each library call: the order of a sum must not depend on --cores.
    for library in ("OMP", "MKL", "OPENBLAS"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    gc.set_threshold(200_000, 20, 20)  # collecting while torch is imported adds a quarter to it
    with Path(args.log).open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())

    spec = importlib.util.spec_from_file_location(
        "xstab", Path(__file__).parents[1] / "__init__.py"
    )
    assert spec and spec.loader
    sys.modules["xstab"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["xstab"])
    from xstab.stages.execute import execute

    device = "cuda" if args.gpus else "cpu"
    return execute(Path(args.plan), args.job, log=args.log, threads=args.threads, device=device)


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # every output is on disk, and unloading torch takes half a second
