"""A Wide&Deep recommender for movies and clicks.

Each name is imported on first use, so `import recsys` is instant and serving never loads TensorFlow.
"""

import os
import pkgutil
from typing import Any

# TensorFlow reads this when it is imported, and otherwise logs pages about hardware that is not there.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Without this, TensorFlow takes nearly all of a GPU's memory at its first operation.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# The trainer mixes `keras.ops` with TensorFlow's own, whatever the shell or ~/.keras/keras.json prefers.
os.environ["KERAS_BACKEND"] = "tensorflow"

_API = {
    "train_movielens": "movies.training:train_movielens",
    "train_criteo": "clicks.training:train_criteo",
    "ablate": "experiments.ablation:ablate",
    "load_run": "api:load_run",
    "feature_sets": "api:feature_sets",
    "import_ratings": "api:import_ratings",
    "compare": "api:compare",
    "export": "api:export",
    "list_runs": "runs.store:list_runs",
    "active_run": "runs.store:active_run",
    "activate_run": "runs.store:activate",
    "rename_run": "runs.store:rename",
    "delete_run": "runs.store:delete",
    "add_dataset": "datasets.movies.load:add_dataset",
    "list_datasets": "datasets.movies.load:list_datasets",
    "load_movielens": "datasets.movies.load:load_movielens",
    "generate_movielens": "datasets.movies.generated:generate_movielens",
    "ProfileStore": "personal.profiles:ProfileStore",
    "RecsysError": "errors:RecsysError",
    "SuspectRunWarning": "runs.record:SuspectRunWarning",
    "NotFoundError": "errors:NotFoundError",
}
__all__ = list(_API)


def __getattr__(name: str) -> Any:
    if name not in _API:
        raise AttributeError(f"module 'recsys' has no attribute {name!r}")
    return pkgutil.resolve_name(f"recsys.{_API[name]}")


def __dir__() -> list[str]:
    return __all__
