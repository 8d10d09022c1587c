"""What the app remembers and what it stops saying, in a real browser. None of these trains."""

import dataclasses
import re
from functools import partial

import pandas as pd
import pytest
from browsing import IDLE, button, choose, downloaded, enter, go_to, press, query, shows, upload
from playwright.sync_api import expect

from recsys.datasets.movies import load
from recsys.personal.profiles import ProfileStore
from recsys.runs import jobs, store


@pytest.fixture(autouse=True)
def other(workspace):
    """The active run, "base", has a copy called "other"."""
    store.save_run(*store.read_run("base"), name="other", activate=False)


def finished(home, kind, run, previous="base"):
    (home / "jobs").mkdir(exist_ok=True)
    ids = {"run_id": store.id_of(run), "previous_id": store.id_of(previous)}
    jobs._write(home / "jobs", jobs.Job("id", kind, {}, "done", run=run, previous=previous, **ids))


def test_a_link_brings_the_draft_and_activating_a_run_resets_it(visit, app, movie_run):
    page = visit(app, "?off=taste&settings=epochs:7&settings=epochs:lots&settings=colour:red")
    shows(page, preview := movie_run.recommend(1, off=["taste"]))
    page.get_by_text("Training settings").click()
    expect(page.get_by_label("Epochs", exact=True)).to_have_value("7")
    page.get_by_label("Layers", exact=True).fill("8,wide")
    press(page, "Retrain")
    expect(page.get_by_text("Cannot use Layers = 'wide': each value must be a whole number.")).to_be_visible()
    expect(page).to_have_url(re.compile("layers"))
    link = page.url
    page.reload()
    shows(page, preview)
    expect(page.get_by_text("without Taste embeddings; Epochs: 7; Layers: 8, wide")).to_be_visible()

    # There and back again, without a look at the sidebar in between.
    go_to(page, "Experiments")
    for name in ("other", "base"):
        choose(page, "Run", name)
        press(page, "Activate")
        expect(page.get_by_text(f"Run '{name}' is now active")).to_be_visible()
    go_to(page, "Recommendations")
    shows(page, movie_run.recommend(1))
    expect(page.get_by_text(re.compile("Preview|Changed from"))).to_have_count(0)

    store.activate("other")
    page.goto(link)
    expect(page.get_by_text("for a run that is no longer active")).to_be_visible()
    shows(page, movie_run.recommend(1))


def test_the_csv_is_for_what_was_typed_without_enter(visit, app, movie_run):
    page = visit(app)

    def saved():
        download = downloaded(page, "CSV")
        return download.suggested_filename, pd.read_csv(download.path()).movieId.tolist()

    for user in (42, 7):
        page.get_by_label("User id").fill(str(user))
        assert saved() == (f"films-for-user-{user}.csv", movie_run.recommend(user).movieId.tolist())
    press(page, "Filters")
    page.get_by_label("Number of films").fill("3")
    assert saved() == ("films-for-user-7.csv", movie_run.recommend(7, 3).movieId.tolist())


def test_odd_years_and_the_other_filters_last_through_the_menu_and_back(visit, app, movie_run):
    year, last = int(movie_run.movies.year.mode()[0]), int(movie_run.movies.year.max())
    page = visit(app, f"?years={year}")
    shows(page, movie_run.recommend(1, years=(year, year)))
    page.goto(f"{app.url}/?user=5&years=1990&years={last + 9}&stars=4.5")
    options = {"years": (1990, last + 9), "min_stars": 4.5}
    shows(page, before := movie_run.recommend(5, **options))
    assert before.movieId.tolist() != movie_run.recommend(5, years=options["years"]).movieId.tolist()
    genre = before.genres[0].split("|")[0]
    press(page, "Filters")
    page.get_by_role("combobox", name="Leave out").fill(genre)
    page.get_by_role("option", name=genre, exact=True).click()
    shows(page, after := movie_run.recommend(5, exclude_genres=[genre], **options))
    expect(page.get_by_text(f"no {genre} · 1990 to {last + 9} · at least 4.5 stars")).to_be_visible()
    page.get_by_role("slider").nth(1).focus()
    for year in (last + 8, last + 7):  # The slider keeps the keyboard's focus.
        page.keyboard.press("ArrowLeft")
        expect(page.get_by_text(f"1990 to {year}")).to_be_visible()
    page.keyboard.press("Escape")

    go_to(page, "Datasets")
    page.go_back()
    shows(page, after)
    assert query(page)["without"] == [genre]


def test_data_without_stars_has_no_minimum(visit, app):
    record, arrays = store.read_run("base")
    store.save_run(dataclasses.replace(record, data=dataclasses.replace(record.data, implicit=True)), arrays)
    page = visit(app, "?stars=5")
    expect(page.locator(".film")).to_have_count(10)
    press(page, "Filters")
    expect(page.get_by_text("Less-known films")).to_be_visible()
    expect(page.get_by_text("Minimum stars")).to_have_count(0)


def test_the_group_of_watch_together_outlasts_other_tabs_and_pages(visit, app, movie_run):
    ProfileStore().create("Ann")
    page = visit(app, "for-you")
    together = page.get_by_role("tab", name="Watch together")
    together.click()
    page.get_by_role("combobox", name="Profiles").press("Backspace")
    enter(page, "Users of the dataset", "3, 4")
    expect(title := page.get_by_text("For user 3 and user 4")).to_be_visible()
    page.get_by_role("tab", name="Import").click()
    expect(title).to_have_count(0)
    go_to(page, "Datasets")
    go_to(page, "For you")
    together.click()
    expect(title).to_be_visible()
    shows(page, movie_run.recommend_together([3, 4]))


def test_a_finished_job_follows_a_rename_and_goes_when_it_is_overtaken(visit, app, home):
    finished(home, "ablation", "other")
    page = visit(app, "experiments?view=Ablation")
    expect(page.get_by_text("The ablation of 'other' is finished")).to_be_visible()
    store.rename("other", "renamed")
    expect(page.get_by_text("The ablation of 'renamed' is finished")).to_be_visible()

    store.activate("renamed")
    finished(home, "movielens", "renamed")
    go_to(page, "Datasets")
    expect(button(page, "Go back to base")).to_be_visible()
    store.activate("base")
    expect(page.get_by_text("The model base learned")).to_be_visible()
    expect(button(page, "Dismiss")).to_have_count(0)


@pytest.mark.filterwarnings("ignore::recsys.SuspectRunWarning")
def test_a_suspect_run_says_why_and_can_be_used_anyway(visit, app, home):
    record, arrays = store.read_run("base")
    chance = {"recall@10": {"value": 0.03, "low": 0.02, "high": 0.04}}
    record.details.others["sitting"]["metrics"].update(chance)
    store.save_run(record, arrays, name="noise")
    finished(home, "movielens", "noise")

    page = visit(app)
    expect(page.get_by_role("alert").filter(has_text="no sign of learning")).to_be_visible()
    expect(page.get_by_text("base stays active.")).to_be_visible()
    press(page, "Use it anyway")
    expect(page.get_by_text("This run is suspect.")).to_be_visible()
    assert store.active_run("movielens") == "noise"


def test_a_double_click_deletes_one_run_without_an_error(visit, app):
    store.activate("other")
    page = visit(app, "experiments")
    expect(page.get_by_text("Taste embeddings")).to_be_visible()
    expect(page.get_by_text("Learning rate: ")).to_be_visible()
    press(page, "Delete")
    button(page, "Delete for good").dblclick(delay=30)
    expect(page.get_by_role("combobox", name="Run")).to_have_value("base")
    expect(page.get_by_text("Run 'other' is deleted").first).to_be_visible()
    expect(page.get_by_text("There is no run")).to_have_count(0)
    assert [record.name for record in store.list_runs()] == ["base"]


def test_the_dataset_form_keeps_its_upload_until_it_replaces_the_dataset(visit, app, movie_folder):
    data = load.load_movielens(load.add_dataset(movie_folder, "club"))
    record, arrays = store.read_run("base")
    facts = dataclasses.replace(record.data, name="club", version=data.version)
    store.save_run(dataclasses.replace(record, data=facts), arrays)
    page = visit(app, "datasets")
    expect(page.locator(".st-key-data-club")).to_contain_text("In use")
    expect(page.locator(".st-key-train-ml-latest-small-2016 button")).to_have_text("Train")

    lines = (movie_folder / "ratings.csv").read_text().splitlines(keepends=True)
    upload(page, "".join(lines[:-5]), "club.csv")
    expect(button(page, "Remove file")).to_be_visible()
    press(page, "Add the dataset")
    expect(page.get_by_text("called club. Choose another name, or replace it.")).to_be_visible()
    go_to(page, "Experiments")
    go_to(page, "Datasets")
    page.get_by_text("Replace a dataset of the same name").click()
    press(page, "Add the dataset")
    expect(page.get_by_text("now has other files under the name club")).to_be_visible()
    # While the page is being drawn, the old row is still there beside the new one.
    row = page.locator(IDLE).locator(".st-key-data-club")
    expect(row).to_have_count(1)
    expect(row).not_to_contain_text(re.compile("In use|Use"))
    expect(button(page, "Remove file")).to_have_count(0)
    assert len(load.load_movielens("club").ratings) == len(data.ratings) - 5


def test_most_alike_says_what_it_rests_on_for_a_barely_rated_film(visit, app, movie_run):
    rare = movie_run.movies.nsmallest(1, "rating_count").movieId.iloc[0]
    page = visit(app, f"inside?view=Similar+movies&movie={rare}")
    expect(page.get_by_text(movie_run.similar(rare).attrs["basis"])).to_be_visible()
    expect(page.get_by_text("By who watches and likes them")).to_have_count(0)


def test_a_click_that_overtakes_the_answer_to_another_does_not_undo_it(visit, app, movie_run):
    page, held, holding = visit(app, "datasets"), [], []

    def relay(socket):
        def answer(message):
            held.append(partial(socket.send, message)) if holding else socket.send(message)

        socket.connect_to_server().on_message(answer)

    page.route_web_socket(re.compile("stream"), relay)
    page.goto(f"{app.url}/?off=taste")
    shows(page, movie_run.recommend(1, off=["taste"]))
    holding.append(True)
    press(page, "Undo the changes")
    while not any(b"Films for user" in send.args[0] for send in held):
        page.wait_for_timeout(20)
    page.get_by_role("radio", name="Same sitting").click()  # The toggle is still off in the browser.
    page.wait_for_timeout(100)
    while held:
        held.pop(0)()
    holding.clear()
    shows(page, movie_run.recommend(1, horizon="sitting"))
    expect(page).to_have_url(f"{app.url}/?horizon=Same+sitting")
