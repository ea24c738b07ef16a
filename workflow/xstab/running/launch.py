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
    if (status := ask_server(options.get("--server", ""), request)) is not None:
        return status
    load_xstab()
    from xstab.running.execute import Request, execute

    return execute(Request(**request))  # type: ignore[arg-type]


def ask_server(address: str, request: dict) -> int | None:
    """The job's exit status, or None if this process has to run the job itself."""
    server = socket.socket(socket.AF_UNIX)
    try:
        server.connect(address)
    except OSError:
        return None
    with server.makefile("wb") as stream:
        marshal.dump((request, sys.executable, dict(os.environ)), stream, 4)
    try:
        answer = server.recv(1)
    except KeyboardInterrupt:
        server.shutdown(socket.SHUT_WR)  # the server stops the job, and then answers
        server.recv(1)
        return 1
    if answer.isdigit() or not answer:  # no answer comes if the server was killed
        return int(answer or 1)
    end_with(server)
    return None


def end_with(server: socket.socket) -> None:
    """End this process when the server hangs up, which it does when the run is over."""
    import threading

    def watch() -> None:
        server.recv(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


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
    status = main(sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # every output is on disk, and unloading torch takes half a second
