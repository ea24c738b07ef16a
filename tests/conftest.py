import os

from hypothesis import settings

# Tests run side by side, and small products are no faster on more threads.
for library in ("OMP", "MKL", "OPENBLAS"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["no_proxy"] = "127.0.0.1"  # the tests' own servers
