"""What editors, type checkers and `help` see of the public API is what runs."""

import dataclasses
import inspect
from pathlib import Path

import pytest

import recsys
from recsys.cli import main
from recsys.clicks.config import ClickConfig, ClickSettings
from recsys.movies.config import MovieConfig, MovieSettings
from recsys.movies.options import ListOptions, Options


def test_type_checkers_see_the_same_objects_as_programs():
    source = Path(recsys.__file__).read_text(encoding="utf-8")
    seen = {}
    exec(source.replace("if TYPE_CHECKING:", "if True:"), seen)
    public = {name for name in seen if not name.startswith("_")} - {"os", "pkgutil", "TYPE_CHECKING"}
    assert {name: seen[name] for name in public} == {name: getattr(recsys, name) for name in recsys.__all__}


@pytest.mark.parametrize(
    ("typed", "fields"),
    [
        (MovieSettings, set(MovieConfig.model_fields)),
        (ClickSettings, set(ClickConfig.model_fields)),
        (ListOptions, {each.name for each in dataclasses.fields(Options)} - {"n"}),
    ],
)
def test_every_setting_and_option_has_a_typed_keyword(typed, fields):
    assert typed.__optional_keys__ == fields


@pytest.mark.parametrize("method", ["recommend", "recommend_all", "recommend_together"])
def test_a_lists_options_show_in_its_signature(method):
    parameters = inspect.signature(getattr(recsys.MovieRun, method)).parameters
    assert (parameters["niche"].default, parameters["niche"].annotation) == (0.0, float)
    assert all(each.kind != each.VAR_KEYWORD for each in parameters.values())


def test_a_misspelt_keyword_gets_the_right_spelling(movie_run):
    for call, message in [
        (lambda: movie_run.recommend(1, genre="Comedy"), "no argument 'genre'. Did you mean 'genres'"),
        (lambda: movie_run.recommend(rating={1: 5}), "Did you mean 'ratings'"),
        (lambda: movie_run.recommend_all(year=1995), "Did you mean 'years'"),
        (lambda: movie_run.recommend_together([1, 2], k=3), "Choose from: people, n, names, notify, genres"),
        (lambda: recsys.train_movielens(epoch=1), "Did you mean 'epochs'"),
        (lambda: recsys.train_criteo(cross="A,B"), "Did you mean 'crosses'"),
    ]:
        with pytest.raises(recsys.RecsysError, match=message):
            call()


def test_the_command_gives_its_version(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["--version"])
    assert (stop.value.code, capsys.readouterr().out) == (0, f"recsys {recsys.__version__}\n")
