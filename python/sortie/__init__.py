"""Run work on any Slurm cluster, from a laptop or a login node.

    with sortie.connect("lab") as cluster:
        run = cluster.submit(run=["python", "train.py"], gpus=1, time="2h")
        print(run.wait().state)

Everything is loaded when it is first used, so that `import sortie` costs nothing.
"""

# Importing `typing` takes longer than all the rest.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from ._api import *  # noqa: F403
    from ._errors import SortieError as SortieError
    from ._functions.errors import NotPicklable as NotPicklable
    from ._functions.errors import RemoteError as RemoteError
    from ._functions.errors import RunCancelled as RunCancelled
    from ._functions.errors import RunFailed as RunFailed
    from ._functions.executor import Executor as Executor
    from ._functions.futures import Future as Future
    from ._functions.futures import MapResults as MapResults
    from ._functions.resume import future as future
    from .types import *  # noqa: F403

    __version__: str
else:
    # The module of each public name that is not generated.
    _HOMES = {
        "SortieError": "_errors",
        "Executor": "_functions.executor",
        "future": "_functions.resume",
        **dict.fromkeys(("Future", "MapResults"), "_functions.futures"),
        **dict.fromkeys(("NotPicklable", "RemoteError", "RunCancelled", "RunFailed"), "_functions.errors"),
    }
    _GENERATED = ("_api", "types")

    def _load(module):
        return __import__(f"{__name__}.{module}", fromlist=["*"])

    def __getattr__(name):
        if name == "__all__":
            return [*_HOMES, *(each for module in _GENERATED for each in _load(module).__all__)]
        if name == "__version__":
            return __import__("importlib.metadata").metadata.version("sortie-slurm")
        if name == "types":
            return _load(name)
        if name in _HOMES:
            return getattr(_load(_HOMES[name]), name)
        if not name.startswith("_"):
            for module in map(_load, _GENERATED):
                if name in module.__all__:
                    return getattr(module, name)
        raise AttributeError(f"module 'sortie' has no attribute {name!r}")

    def __dir__():
        return __getattr__("__all__")
