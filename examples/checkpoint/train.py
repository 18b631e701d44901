"""Fits y = 3x by stochastic gradient descent, and survives being stopped."""

import json
import os
import pickle
import random
import signal
import sys
import time
from pathlib import Path

STEPS = 400
STEP_SECONDS = float(os.environ.get("STEP_SECONDS", 0.1))  # stands in for real work
CHECKPOINT = Path("checkpoint.pickle")

warned = []
signal.signal(signal.SIGUSR2, lambda *_: warned.append(True))

step, weight, rng = pickle.loads(CHECKPOINT.read_bytes()) if CHECKPOINT.exists() else (0, 0.0, random.Random(0))
print(f"Starting at step {step}")

while step < STEPS:
    if warned:
        draft = CHECKPOINT.with_suffix(".new")
        draft.write_bytes(pickle.dumps((step, weight, rng)))
        draft.replace(CHECKPOINT)
        print(f"Saved at step {step}")
        sys.exit()
    x = rng.uniform(-1, 1)
    weight -= 0.1 * x * (weight * x - (3 * x + rng.gauss(0, 0.01)))
    step += 1
    time.sleep(STEP_SECONDS)

Path(os.environ["SORTIE_RESULT"]).write_text(json.dumps({"weight": weight, "steps": step}))
print(f"Finished with weight {weight}")
