"""A Wide&Deep recommender for movies and clicks.

Each name is imported on first use, so `import recsys` is instant and serving never loads TensorFlow.
"""

import os
import pkgutil
from typing import TYPE_CHECKING

__version__ = "0.1.0"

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
    "tune": "experiments.tuning:tune",
    "load_run": "api:load_run",
    "feature_sets": "api:feature_sets",
    "register_feature_set": "api:register_feature_set",
    "import_ratings": "api:import_ratings",
    "import_watchlist": "api:import_watchlist",
    "compare": "api:compare",
    "evaluate": "api:evaluate",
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
    "MovieRun": "movies.run:MovieRun",
    "ClickRun": "clicks.run:ClickRun",
    "RunRecord": "runs.record:RunRecord",
    "Comparison": "experiments.compare:Comparison",
    "Scoreboard": "experiments.scoreboard:Scoreboard",
    "Ablation": "experiments.ablation:Ablation",
    "Tuning": "experiments.study:Tuning",
    "RecsysError": "errors:RecsysError",
    "SuspectRunWarning": "runs.record:SuspectRunWarning",
    "NotFoundError": "errors:NotFoundError",
}

# Editors and type checkers see these imports in place of the table. A test keeps the two alike.
if TYPE_CHECKING:
    from recsys.api import compare as compare
    from recsys.api import evaluate as evaluate
    from recsys.api import export as export
    from recsys.api import feature_sets as feature_sets
    from recsys.api import import_ratings as import_ratings
    from recsys.api import import_watchlist as import_watchlist
    from recsys.api import load_run as load_run
    from recsys.api import register_feature_set as register_feature_set
    from recsys.clicks.run import ClickRun as ClickRun
    from recsys.clicks.training import train_criteo as train_criteo
    from recsys.datasets.movies.generated import generate_movielens as generate_movielens
    from recsys.datasets.movies.load import add_dataset as add_dataset
    from recsys.datasets.movies.load import list_datasets as list_datasets
    from recsys.datasets.movies.load import load_movielens as load_movielens
    from recsys.errors import NotFoundError as NotFoundError
    from recsys.errors import RecsysError as RecsysError
    from recsys.experiments.ablation import Ablation as Ablation
    from recsys.experiments.ablation import ablate as ablate
    from recsys.experiments.compare import Comparison as Comparison
    from recsys.experiments.scoreboard import Scoreboard as Scoreboard
    from recsys.experiments.study import Tuning as Tuning
    from recsys.experiments.tuning import tune as tune
    from recsys.movies.run import MovieRun as MovieRun
    from recsys.movies.training import train_movielens as train_movielens
    from recsys.personal.profiles import ProfileStore as ProfileStore
    from recsys.runs import store as _store
    from recsys.runs.record import RunRecord as RunRecord
    from recsys.runs.record import SuspectRunWarning as SuspectRunWarning
    from recsys.runs.store import active_run as active_run
    from recsys.runs.store import list_runs as list_runs

    activate_run = _store.activate
    rename_run = _store.rename
    delete_run = _store.delete
else:
    __all__ = list(_API)

    def __getattr__(name: str) -> object:
        if name not in _API:
            raise AttributeError(f"module 'recsys' has no attribute {name!r}")
        return pkgutil.resolve_name(f"recsys.{_API[name]}")

    def __dir__() -> list[str]:
        return __all__
