"""A network with one hidden layer, in plain Python. Its weights are a JSON object."""

import csv
import math
import random

HIDDEN = 8


def load_points(path):
    """Returns the points to train on, and those held out."""
    with open(path) as file:
        points = [[float(cell) for cell in row] for row in csv.reader(file)]
    return points[100:], points[:100]


def new_weights():
    random.seed(1)
    hidden = [[random.uniform(-1, 1) for _ in range(3)] for _ in range(HIDDEN)]
    return {"hidden": hidden, "output": [0.0] * (HIDDEN + 1)}


def predict(weights, x, y):
    """Returns the chance that the point is of ring 1, and the hidden layer's values."""
    values = [math.tanh(a * x + b * y + c) for a, b, c in weights["hidden"]] + [1.0]
    score = sum(weight * value for weight, value in zip(weights["output"], values))
    return 1 / (1 + math.exp(-score)), values


def learn(weights, x, y, ring, rate=0.05):
    """Takes one step of gradient descent, and returns the loss before it."""
    chance, values = predict(weights, x, y)
    step = rate * (chance - ring)
    for unit, weight, value in zip(weights["hidden"], weights["output"], values):
        for at, signal in enumerate((x, y, 1.0)):
            unit[at] -= step * weight * (1 - value**2) * signal
    weights["output"] = [weight - step * value for weight, value in zip(weights["output"], values)]
    return -math.log(chance if ring else 1 - chance)
