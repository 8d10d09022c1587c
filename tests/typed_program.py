# mypy: warn-unused-ignores
"""A user's program, for mypy to read and never to run. Each `type: ignore` marks a mistake that it must find.

`make lint` checks it against the checkout, and `make check-package` against the installed package.
"""

from typing import assert_type

import recsys

run = assert_type(recsys.train_movielens("ml-1m", deep="none", layers=[8], epochs=2), recsys.MovieRun)
clicks = assert_type(recsys.train_criteo("clicks.csv", crosses=["A,B", ("A", "C")]), recsys.ClickRun)
assert_type(recsys.load_run(), recsys.MovieRun)
assert_type(recsys.load_run("first"), recsys.MovieRun)
assert_type(recsys.load_run(task="criteo"), recsys.ClickRun)
assert_type(recsys.load_run("first", "criteo"), recsys.ClickRun)
assert_type(recsys.list_runs(), list[recsys.RunRecord])
assert_type(recsys.compare(run, "first"), recsys.Comparison)
assert_type(recsys.ablate("first"), recsys.Ablation)
assert_type(recsys.feature_sets()["wide"][0]["default"], bool)
assert_type(run.metrics["ndcg@10"]["value"], float)
assert_type(run.record.data.ratings, int)
assert_type(clicks.record.details.folds, list[float])
run.recommend(user=1, genres=["Comedy"], years=(1990, 1999), niche=0.5, explain=True)

run.recommend(user=1, genre="Comedy")  # type: ignore[call-arg]
run.recommend_all(niche="high")  # type: ignore[arg-type]
run.recommend_together([1, 2], year=1995)  # type: ignore[call-arg]
recsys.train_movielens(epoch=2)  # type: ignore[call-arg]
recsys.train_criteo(preset="best")  # type: ignore[arg-type]
recsys.activate_run(1)  # type: ignore[arg-type]
recsys.load_run(task="music")  # type: ignore[call-overload]
recsys.load_runs()  # type: ignore[attr-defined]
print(run.record.data.clicks)  # type: ignore[attr-defined]
