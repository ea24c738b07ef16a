"""A lender's server, which cannot import xstab. It follows the rules that `stabilise` printed.

Each line of its input is a folder with `printed.txt` and `rows.pickle`, and it answers with a line
of JSON: for each file its class, its scores and its decisions.
"""

import hashlib
import json
import os
import re
import sys
from pathlib import Path

import catboost
import joblib
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from scipy.special import expit, softmax

PACKAGES = {"catboost": catboost, "joblib": joblib, "lightgbm": lightgbm, "xgboost": xgboost}
FILE = re.compile(r"^(model\.\w+): (.*?)\n  (\S+\(.*?)\n  SHA-256 (\w+)$", re.M | re.S)


def follow(name, words, call, checksum, rows):
    assert hashlib.sha256(Path(name).read_bytes()).hexdigest() == checksum
    outputs, words = eval(call, PACKAGES | {"rows": rows}), " ".join(words.split())
    outputs = expit(outputs) if "the sigmoid of" in words else outputs
    outputs = softmax(outputs, axis=1) if "the softmax of" in words else outputs
    if columns := re.search(r"columns? ([\d and]+) \(counting from 0\)", words):
        outputs = outputs[:, list(map(int, columns[1].split(" and ")))].sum(axis=1)
    side, threshold = re.search(r"Decline where it is at (least|most) (\S+)\. ", words).groups()
    declined = outputs >= float(threshold) if side == "least" else outputs <= float(threshold)
    return {"scores": np.ravel(outputs).tolist(), "declined": np.ravel(declined).tolist()}


if __name__ == "__main__":
    sys.modules["xstab"] = None
    for folder in sys.stdin:
        os.chdir(folder.strip())
        rows, files = pd.read_pickle("rows.pickle"), FILE.findall(Path("printed.txt").read_text())
        try:
            answer = {file[0]: follow(*file, rows) for file in files}
        except Exception as error:
            answer = repr(error)
        print(json.dumps(answer), flush=True)
