"""Code that was written for submitit, with `cluster="sortie"`. The cluster's Python has no submitit."""

import pickle
import time

import pytest
import submitit
from submitit.core.utils import FailedJobError, UncompletedJobError
from support import until


@pytest.fixture
def executor(user):
    return submitit.AutoExecutor("logs/%j", cluster="sortie", sortie_cluster="lab")


def test_parameters_reach_slurm_and_the_job_knows_its_environment(user, executor):
    def describe(word):
        environment = submitit.JobEnvironment()
        print(word, submitit.helpers.TorchDistributedEnvironment().export().local_rank)
        return environment.job_id, environment.global_rank, environment.num_tasks, environment.hostnames

    executor.update_parameters(name="old", timeout_min=7, mem_gb=0.5, tasks_per_node=2, gpus_per_node=1)
    executor.update_parameters(slurm_partition="gpu", slurm_comment="a b", slurm_setup=["false", "echo loaded"])
    executor.update_parameters(slurm_additional_parameters={"nice": 3}, sortie_experiment="moved")
    job = executor.submit(describe, word="hello")
    results = job.results()
    status = job.future.run.status()
    assert results == [(job.job_id, rank, 2, status.nodes) for rank in (0, 1)]
    assert (job.state, job.done(), job.exception(), job.task(1).result()) == ("COMPLETED", True, None, results[1])
    assert job.stdout() == "loaded\nhello 0\n\nloaded\nhello 1\n"
    assert job.task(1).paths.stdout.read_text() == "loaded\nhello 1\n"
    assert (status.experiment, job.submission().kwargs) == ("moved", {"word": "hello"})
    shown = user.sh(f"scontrol show job {status.slurm_ids[0]}")
    for field in ["TimeLimit=00:07:00", "MinMemoryNode=512M", "Partition=gpu", "Comment=a b", "Nice=3", "gpu:1"]:
        assert field in shown


def test_arrays_and_batches_are_sweeps(user, executor):
    jobs = executor.map_array(lambda a, b: (a // b, submitit.JobEnvironment().job_id), [6, 1], [3, 0])
    with executor.batch():
        batch = [executor.submit(abs, -1), executor.submit(print, "second")]
    assert jobs[0].result() == (2, jobs[0].job_id)
    with pytest.raises(FailedJobError, match="ZeroDivisionError"):
        jobs[1].result()
    assert jobs[1].state == "FAILED" and "ZeroDivisionError" in jobs[1].stderr()
    assert {job.result() for job in submitit.helpers.as_completed(batch, poll_frequency=0.1)} == {1, None}
    assert batch[1].stdout() == "second\n"
    assert [[job.future.run.snapshot.kind, job.future.task] for job in (jobs[1], batch[1])] == [["sweep", 1]] * 2
    assert pickle.loads(pickle.dumps(batch[0])).result() == 1


def test_cancel(executor):
    jobs = executor.map_array(time.sleep, [600, 0])
    until(lambda: jobs[0].state == "RUNNING", "the job to start")
    jobs[0].cancel()
    assert (jobs[0].state, jobs[0].done(), jobs[1].result()) == ("CANCELLED", True, None)
    with pytest.raises(UncompletedJobError, match="cancelled"):
        jobs[0].result()
    assert jobs[0].future.run.wait().counts == {"cancelled": 1, "completed": 1}


def test_a_checkpointable_goes_on_with_its_state(user, executor):
    class Training(submitit.helpers.Checkpointable):
        starts = 0

        def __call__(self, word):
            self.starts += 1
            print("started")
            time.sleep(600 if self.starts == 1 else 0)
            return word, self.starts

    job = executor.submit(Training(), "done")
    until(job.stdout, "the job to start")
    user.sh(f"scontrol requeue {job.future.run.snapshot.slurm_ids[0]}")
    assert job.result() == ("done", 2)


def test_installing_sortie_changes_no_other_program(user):
    source = """
        import submitit, sys
        executor = submitit.AutoExecutor("logs")
        print(executor.cluster, executor._deprecated_args["partition"], "sortie._api" in sys.modules)
    """
    assert user.python(source) == "local slurm_partition False\n"
