"""Run one job: `python -P launch.py PLAN JOB LOG --threads N --gpus N [--server SOCKET]`.

It is started by path, and loads the xstab beside it, so that the code that runs is the code
that was planned, in whichever environment the job has. With a server, it only asks that server
to run the job. Every job pays for this file's imports, so they are few.

`python -P launch.py --serve DESCRIPTOR` is the server, on a socket that is listening already.
"""

import gc
import marshal
import os
import socket
import sys


def main(words: list[str]) -> int:
    if words[0] == "--serve":
        load_xstab()
        from xstab.running.server import serve

        return serve(socket.socket(fileno=int(words[1])))

    options = dict(zip(words[3::2], words[4::2], strict=True))
    request = dict(zip(("plan", "name", "log"), words, strict=False)) | {
        "threads": int(options["--threads"]),
        "device": "cuda" if int(options["--gpus"]) else "cpu",
    }
    with socket.socket(socket.AF_UNIX) as server:
        watched = []
        try:
            if "--server" in options:
                server.connect(options["--server"])
                if (status := ask(server, request)) is not None:
                    return status
                watched = [server]
        except ConnectionRefusedError:
            pass  # the server was killed, and the run goes on without it
        except (OSError, KeyboardInterrupt):
            return 1  # the run is over
        load_xstab()
        from xstab.running.server import run_alone

        return run_alone(request, watched)


def ask(server: socket.socket, request: dict) -> int | None:
    """The job's exit status, or None if this process has to run the job itself."""
    with server.makefile("wb") as stream:
        marshal.dump((request, sys.executable, dict(os.environ)), stream, 4)
    answer = server.recv(1) or b"1"  # none comes if the server has stopped
    return int(answer) if answer.isdigit() else None


def load_xstab() -> None:
    import importlib.util
    from pathlib import Path

    gc.set_threshold(200_000, 20, 20)  # collecting while torch is imported adds a quarter to it
    spec = importlib.util.spec_from_file_location(
        "xstab", Path(__file__).parents[1] / "__init__.py"
    )
    assert spec and spec.loader
    sys.modules["xstab"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["xstab"])


if __name__ == "__main__":
    # One thread inside each library call: the order of a sum must not depend on --cores.
    for library in ("OMP", "MKL", "OPENBLAS"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os._exit(main(sys.argv[1:]))  # unloading the server's torch would take half a second
