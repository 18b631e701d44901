# A notebook in the percent format, which Jupyter (with Jupytext), VS Code and Spyder open cell by cell.
# ruff: noqa: B018, E402, F811

# %% Whatever the cells define can run on the cluster.
import random
from dataclasses import dataclass
from pathlib import Path

import sortie

executor = sortie.Executor(time="10m", cpus=2, workers=1, slots=2)


@dataclass
class Estimate:
    hits: int
    darts: int


def throw(seed, darts=10_000):
    generator = random.Random(seed)
    return Estimate(sum(generator.random() ** 2 + generator.random() ** 2 < 1 for _ in range(darts)), darts)


# %% One call is one job.
executor.submit(throw, seed=0).result()

# %% An exception comes back as itself, below its traceback from the cluster.
repr(executor.submit(throw, seed=0, darts="many").exception())

# %% Many calls are one sweep. Keep its id, and you can close the laptop.
estimates = executor.map(throw, range(100))
Path("sweep-id").write_text(estimates.id)
estimates

# %% Later, in a new kernel.
from pathlib import Path

import sortie

estimates = sortie.future(Path("sweep-id").read_text()).result()
4 * sum(each.hits for each in estimates) / sum(each.darts for each in estimates)
