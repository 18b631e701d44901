"""python evaluate.py POINTS CHECKPOINT: writes the accuracy on held-out points to scores.json."""

import json
import sys
from pathlib import Path

from tabulate import tabulate

import model

_, points = model.load_points(sys.argv[1])
state = json.loads(Path(sys.argv[2]).read_text())
right = sum(round(model.predict(state["weights"], x, y)[0]) == ring for x, y, ring in points)
scores = {"epoch": state["epoch"], "accuracy": right / len(points)}
print(tabulate([scores], headers="keys"))
Path("scores.json").write_text(json.dumps(scores))
