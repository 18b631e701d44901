"""How the calls of a map are spread over the tasks of its sweep."""

from __future__ import annotations

# Few enough that Python's start-up hardly counts, and enough that no slot idles long at the end.
_TASKS_PER_SLOT = 4
# Without workers each task is a Slurm job. This many fit into one array at most sites.
_MOST_JOBS = 1000


def split(count: int, chunksize: int | None, slots: int | None) -> list[range]:
    """`slots` is how many tasks run at once, if they are packed into workers."""
    if chunksize is not None:
        return [range(first, min(first + chunksize, count)) for first in range(0, count, chunksize)]
    tasks = min(count, slots * _TASKS_PER_SLOT if slots else _MOST_JOBS)
    return [range(count * task // tasks, count * (task + 1) // tasks) for task in range(tasks)]
