"""Runs code in a process whose memory and processor time are capped."""

import resource
import subprocess
import sys

BYTES, SECONDS = 3_000_000_000, 60


def capped(*arguments, cwd=None):
    """The exit status and the output of `python ARGUMENTS`."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))

    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        preexec_fn=cap,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout
