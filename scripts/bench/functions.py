"""python functions.py WAY COUNT makes that many empty calls, and prints the seconds from the start to the last result.

Imports and the shutdown are not timed. Starting the workers is, as is connecting to the cluster.
"""

import contextlib
import socket
import sys
import time

SLOTS = 4


def empty(number):
    return number


@contextlib.contextmanager
def timed(count):
    results = []
    began = time.perf_counter()
    yield results
    seconds = time.perf_counter() - began
    assert results == list(range(count))
    print(seconds)


def sortie_packed(count):
    from sortie import Executor

    with timed(count) as results:
        results += Executor(python=sys.executable, workers=1, slots=SLOTS, cpus=SLOTS).map(empty, range(count))


def sortie_jobs(count):
    from sortie import Executor

    with timed(count) as results:
        results += Executor(python=sys.executable).map(empty, range(count), chunksize=1)


def with_submitit(count):
    from submitit import AutoExecutor

    with timed(count) as results:
        results += [job.result() for job in AutoExecutor("submitit", cluster="slurm").map_array(empty, range(count))]


def with_dask(count):
    from dask_jobqueue import SLURMCluster
    from distributed import Client

    with contextlib.ExitStack() as stack, timed(count) as results:
        scheduler = {"host": socket.gethostname(), "dashboard": False}
        shape = {"cores": SLOTS, "processes": SLOTS, "memory": "4GiB"}
        cluster = stack.enter_context(SLURMCluster(**shape, scheduler_options=scheduler))
        cluster.scale(jobs=1)
        client = stack.enter_context(Client(cluster))
        results += client.gather(client.map(empty, range(count)))


def with_parsl(count):
    import parsl
    from parsl.providers import SlurmProvider

    with contextlib.ExitStack() as stack, timed(count) as results:
        provider = SlurmProvider(cores_per_node=SLOTS, exclusive=False, init_blocks=1, max_blocks=1)
        executor = parsl.HighThroughputExecutor(
            provider=provider,
            max_workers_per_node=SLOTS,
            cores_per_worker=0.1,
            address=socket.gethostbyname(socket.gethostname()),
        )
        stack.enter_context(parsl.load(parsl.Config(executors=[executor], initialize_logging=False)))
        app = parsl.python_app(empty)
        results += [future.result() for future in [app(number) for number in range(count)]]


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]))
