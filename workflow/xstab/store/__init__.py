"""Files under `results/`: written atomically, stamped with a format version, never pickled."""
