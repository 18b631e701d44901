"""python train.py POINTS: trains the model, carrying on from the checkpoint if there is one."""

import json
import sys
from pathlib import Path

import model

EPOCHS = 20

points, _ = model.load_points(sys.argv[1])
checkpoint = Path("checkpoints/last.json")
checkpoint.parent.mkdir(exist_ok=True)
state = json.loads(checkpoint.read_text()) if checkpoint.exists() else {"epoch": 0, "weights": model.new_weights()}

for epoch in range(state["epoch"] + 1, EPOCHS + 1):
    loss = sum(model.learn(state["weights"], *point) for point in points) / len(points)
    print(f"epoch {epoch}: loss {loss:.4f}")
    # Renamed into place, so that a job that is stopped never leaves half a checkpoint.
    draft = checkpoint.with_suffix(".draft")
    draft.write_text(json.dumps({**state, "epoch": epoch}))
    draft.replace(checkpoint)
