"""The entry points of the workflow's jobs: each reads its inputs, calls the library, and writes."""
