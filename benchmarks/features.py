"""The time that each use of a run takes, on small and large inputs. `matching` times import and search."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from benchmarks.harness import SMALL, TEN_TIMES, Bench, Table, duration, log, median_seconds
from features.columns import COUNT, MOVIE, TIME
from recsys.datasets.movies.generated import generate_movielens, write_movielens
from recsys.datasets.movies.load import load_movielens
from recsys.experiments.compare import compare
from recsys.movies.candidates import SCORED_WHOLE
from recsys.movies.run import MovieRun

REPEATS = 5
TRIALS = 5


def run(bench: Bench) -> Iterator[Table]:
    times = {label: _times(bench, label) for label in (SMALL, TEN_TIMES)}
    yield Table(
        "Features",
        [{"Work": work} | {label: duration(times[label][work]) for label in times} for work in times[SMALL]],
        f"The median of {REPEATS} calls in one process. Runs are trained for one epoch, which changes none "
        "of this work. Lists are for the next visit unless they say otherwise. They score the whole "
        f"catalogue, except that past {SCORED_WHOLE:,} movies a dataset user's list retrieves candidates "
        "first if it has no slider, set off or second person.",
    )
    yield Table(
        "Deciding",
        [row for label in (SMALL, TEN_TIMES) for row in _decisions(bench, label)],
        "Whole commands, once each, with the default settings. `evaluate` scores the latest tenth of the "
        "ratings, which its two runs were trained without. A search also trains its winner on the whole "
        "dataset, and the defaults too if they lost.",
    )
    rows = []
    for label, data in (("Generated", generate_movielens()), (SMALL, bench.dataset()))[
        : 1 if bench.smoke else 2
    ]:
        log(f"features: ablation on {label}")
        bench.recsys("train", "movielens", "--data", write_movielens(data, bench.work / "ablated"))
        done = bench.recsys("ablate")
        rows.append(
            {
                "Data": f"{label}, {len(data.ratings):,} ratings",
                "Time": duration(done.seconds),
                "Peak memory": f"{done.peak_gb:.2f} GB",
            }
        )
    yield Table(
        "`recsys ablate`",
        rows,
        "Once, with the default settings. It trains a model for each variant, and measures both horizons.",
    )


def _decisions(bench: Bench, label: str) -> Iterator[dict[str, str]]:
    log(f"features: evaluate and tune on {label}")
    data, trials = bench.dataset(label), 2 if bench.smoke else TRIALS
    earlier = replace(data, ratings=data.ratings[data.ratings[TIME] <= data.ratings[TIME].quantile(0.9)])
    old, whole = (
        write_movielens(each, bench.work / name) for name, each in (("old", earlier), ("data", data))
    )
    for name, seed in (("a", 0), ("b", 1)):
        bench.recsys("train", "movielens", "--data", old, "--name", name, "--replace", "--seed", seed)
    commands = {
        "`recsys evaluate`, two runs": ("evaluate", "a", "b"),
        f"`recsys tune`, {trials} trials": ("tune", "movielens", "--trials", trials, "--restart"),
    }
    for work, words in commands.items():
        done = bench.recsys(*words, "--data", whole)
        cost = {"Time": duration(done.seconds), "Peak memory": f"{done.peak_gb:.2f} GB"}
        yield {"Work": work, "Data": label} | cost


def _times(bench: Bench, label: str) -> dict[str, float]:
    log(f"features: {label}")
    folder = write_movielens(bench.dataset(label), bench.work / "data")
    bench.recsys("train", "movielens", "--data", folder, "--name", "timed", "--replace", "--epochs", 1)
    trained = MovieRun.load("timed")
    user, other = trained.users[:2]
    known = trained.movies.nlargest(20, COUNT)
    ratings = dict.fromkeys(known[MOVIE], 5.0)
    in_keras, some = trained.to_keras(), trained.movies[MOVIE].head(100)
    actions: dict[str, Callable[[], object]] = {
        "Read the dataset": lambda: load_movielens(folder),
        "Load the run": lambda: MovieRun.load("timed"),
        "Top-10 for someone new, 20 ratings": lambda: trained.recommend(ratings=ratings),
        "Top-10 with explanations": lambda: trained.recommend(user, explain=True),
        "Top-100 with explanations": lambda: trained.recommend(user, 100, explain=True),
        "Top-10 for the same sitting": lambda: trained.recommend(user, horizon="sitting"),
        "Top-10 in one genre": lambda: trained.recommend(user, genres=trained.genres[:1]),
        "Top-10 with both sliders": lambda: trained.recommend(user, niche=0.5, variety=0.5),
        "Top-10 with a set off": lambda: trained.recommend(user, off=[trained.sets[0].name]),
        "Top-10 for two people": lambda: trained.recommend_together([user, other]),
        "Similar movies": lambda: trained.similar(known[MOVIE].iloc[0]),
        "`to_keras()`": trained.to_keras,
        "Score 100 movies in Keras, with their inputs": lambda: in_keras(trained.keras_inputs(user, some)),
        "Compare two runs, with every table": lambda: compare(trained, trained).tables(),
    }
    return {work: median_seconds(action, 1 if bench.smoke else REPEATS) for work, action in actions.items()}
