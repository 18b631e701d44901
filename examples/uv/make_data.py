"""Prints points of two noisy rings as CSV: x, y and the ring's number."""

import math
import random

random.seed(0)
for number in range(400):
    ring, angle = number % 2, random.uniform(0, 2 * math.pi)
    radius = random.gauss(1 + ring, 0.15)
    print(f"{radius * math.cos(angle):.4f},{radius * math.sin(angle):.4f},{ring}")
