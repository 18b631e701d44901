"""Fits one weight by gradient descent, slowly enough to watch, and logs the loss for TensorBoard."""

import os
import sys
import time

from tensorboard.summary import Writer

TARGET = 3.0

learning_rate = float(sys.argv[1])
weight = 0.0
writer = Writer("logs")
for step in range(int(os.environ.get("STEPS", "300"))):
    writer.add_scalar("loss", (weight - TARGET) ** 2, step)
    # sortie can fetch only what has reached the file.
    writer.flush()
    print(f"step {step}", flush=True)
    weight -= learning_rate * 2 * (weight - TARGET)
    time.sleep(0.2)
writer.close()
