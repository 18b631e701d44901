"""python search.py tunes a learning rate with Optuna. Each trial is a job, and a hopeless one is cancelled early.

Optuna runs on the laptop, so the cluster needs only Python. A trial reports its progress by printing it.
"""

import time

import optuna

import sortie

EPOCHS = 20
TRIALS = 8


def train(rate):
    """Runs on the cluster. It minimises (weight - 3)^2 by gradient descent."""
    weight = 0.0
    for epoch in range(EPOCHS):
        time.sleep(0.2)  # stands in for real work
        weight -= rate * 2 * (weight - 3)
        loss = (weight - 3) ** 2
        print(f"epoch {epoch} loss {loss}")
    return loss


def lines_of(run):
    rest = b""
    for chunk in run.logs(follow=True):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line.decode() for line in lines)


def objective(trial):
    future = executor.submit(train, trial.suggest_float("rate", 1e-4, 0.4, log=True))
    for line in lines_of(future.run):
        if line.startswith("epoch "):
            _, epoch, _, loss = line.split()
            trial.report(float(loss), int(epoch))
            if trial.should_prune():
                future.cancel()
                raise optuna.TrialPruned
    return future.result()


study = optuna.create_study(pruner=optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=1))
# Known good values go first, so that the pruner has something to compare with.
for known in (0.3, 0.2):
    study.enqueue_trial({"rate": known})

with sortie.Executor(experiment="tune-rate", time="10m") as executor:
    study.optimize(objective, n_trials=2, n_jobs=2)
    study.optimize(objective, n_trials=TRIALS - 2, n_jobs=3)

pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
print(f"best rate {study.best_params['rate']:.3g}, {len(pruned)} of {TRIALS} trials pruned")
