"""What the app remembers and what it stops saying, in a real browser. All share one app, and none trains."""

import dataclasses
import re
import shutil
from functools import partial
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

from recsys.datasets.movies import load
from recsys.personal.profiles import ProfileStore
from recsys.runs import jobs, store


@pytest.fixture(autouse=True)
def home(shared_app, monkeypatch):
    """The tests see the app's workspace, in which "base" is active and has a copy called "other"."""
    monkeypatch.setenv("RECSYS_HOME", str(shared_app.home))
    shutil.rmtree(shared_app.home / "jobs", ignore_errors=True)
    for name in {record.name for record in store.list_runs()} - {"base"}:
        store.delete(name)
    store.save_run(*store.read_run("base"), name="other", activate=False)
    store.activate("base")
    return shared_app.home


def query(page):
    return parse_qs(urlsplit(page.url).query)


def button(page, name):
    return page.get_by_role("button", name=re.compile(f"{name}( expand_more)?$"))


def go_to(page, title):
    page.get_by_role("link", name=title).first.click()
    expect(page).to_have_title(title)
    page.locator('[data-test-script-state="notRunning"]').wait_for()


def finished(home, kind, run, previous="base"):
    (home / "jobs").mkdir(exist_ok=True)
    ids = {"run_id": store.id_of(run), "previous_id": store.id_of(previous)}
    jobs._write(home / "jobs", jobs.Job("id", kind, {}, "done", run=run, previous=previous, **ids))


def test_a_link_brings_the_draft_and_activating_a_run_resets_it(visit, shows, shared_app, movie_run):
    page = visit(shared_app, "?off=taste&settings=epochs:7&settings=epochs:lots&settings=colour:red")
    shows(page, preview := movie_run.recommend(1, off=["taste"]))
    page.get_by_text("Training settings").click()
    expect(page.get_by_label("Epochs", exact=True)).to_have_value("7")
    page.get_by_label("Layers", exact=True).fill("8,wide")
    button(page, "Retrain").click()
    expect(page.get_by_text("Cannot use Layers = 'wide': each value must be a whole number.")).to_be_visible()
    expect(page).to_have_url(re.compile("layers"))
    link = page.url
    page.reload()
    shows(page, preview)
    expect(page.get_by_text("without Taste embeddings; Epochs: 7; Layers: 8, wide")).to_be_visible()

    # There and back again, without a look at the sidebar in between.
    go_to(page, "Experiments")
    for name in ("other", "base"):
        page.get_by_role("combobox", name="Run").click()
        page.get_by_role("option", name=name).click()
        button(page, "Activate").click()
        expect(page.get_by_text(f"Run '{name}' is now active")).to_be_visible()
    go_to(page, "Recommendations")
    shows(page, movie_run.recommend(1))
    expect(page.get_by_text(re.compile("Preview|Changed from"))).to_have_count(0)

    store.activate("other")
    page.goto(link)
    expect(page.get_by_text("for a run that is no longer active")).to_be_visible()
    shows(page, movie_run.recommend(1))


def test_the_csv_is_for_what_was_typed_without_enter(visit, shared_app, movie_run):
    page = visit(shared_app)

    def saved():
        with page.expect_download() as download:
            button(page, "CSV").click()
        return download.value.suggested_filename, pd.read_csv(download.value.path()).movieId.tolist()

    for user in (42, 7):
        page.get_by_label("User id").fill(str(user))
        assert saved() == (f"films-for-user-{user}.csv", movie_run.recommend(user).movieId.tolist())
    button(page, "Filters").click()
    page.get_by_label("Number of films").fill("3")
    assert saved() == ("films-for-user-7.csv", movie_run.recommend(7, 3).movieId.tolist())


def test_odd_years_and_the_other_filters_last_through_the_menu_and_back(visit, shows, shared_app, movie_run):
    year, last = int(movie_run.movies.year.mode()[0]), int(movie_run.movies.year.max())
    page = visit(shared_app, f"?years={year}")
    shows(page, movie_run.recommend(1, years=(year, year)))
    page.goto(f"{shared_app.url}/?user=5&years=1990&years={last + 9}&stars=4.5")
    options = {"years": (1990, last + 9), "min_stars": 4.5}
    shows(page, before := movie_run.recommend(5, **options))
    assert before.movieId.tolist() != movie_run.recommend(5, years=options["years"]).movieId.tolist()
    genre = before.genres[0].split("|")[0]
    button(page, "Filters").click()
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


def test_data_without_stars_has_no_minimum(visit, shared_app):
    record, arrays = store.read_run("base")
    store.save_run(dataclasses.replace(record, data=dataclasses.replace(record.data, implicit=True)), arrays)
    page = visit(shared_app, "?stars=5")
    expect(page.locator(".film")).to_have_count(10)
    button(page, "Filters").click()
    expect(page.get_by_text("Less-known films")).to_be_visible()
    expect(page.get_by_text("Minimum stars")).to_have_count(0)


def test_the_group_of_watch_together_outlasts_other_tabs_and_pages(visit, shows, shared_app, movie_run):
    ProfileStore().create("Ann")
    page = visit(shared_app, "for-you")
    together = page.get_by_role("tab", name="Watch together")
    together.click()
    page.get_by_role("combobox", name="Profiles").press("Backspace")
    page.get_by_label("Users of the dataset").fill("3, 4")
    page.get_by_label("Users of the dataset").press("Enter")
    expect(title := page.get_by_text("For user 3 and user 4")).to_be_visible()
    page.get_by_role("tab", name="Import").click()
    expect(title).to_have_count(0)
    go_to(page, "Datasets")
    go_to(page, "For you")
    together.click()
    expect(title).to_be_visible()
    shows(page, movie_run.recommend_together([3, 4]))


def test_a_finished_job_follows_a_rename_and_goes_when_it_is_overtaken(visit, shared_app, home):
    finished(home, "ablation", "other")
    page = visit(shared_app, "experiments?view=Ablation")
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


def test_a_double_click_deletes_one_run_without_an_error(visit, shared_app):
    store.activate("other")
    page = visit(shared_app, "experiments")
    expect(page.get_by_text("Taste embeddings")).to_be_visible()
    expect(page.get_by_text("Learning rate: ")).to_be_visible()
    button(page, "Delete").click()
    button(page, "Delete for good").dblclick(delay=30)
    expect(page.get_by_role("combobox", name="Run")).to_have_value("base")
    expect(page.get_by_text("Run 'other' is deleted").first).to_be_visible()
    expect(page.get_by_text("There is no run")).to_have_count(0)
    assert [record.name for record in store.list_runs()] == ["base"]


def test_the_dataset_form_keeps_its_upload_until_it_replaces_the_dataset(visit, shared_app, movie_folder):
    data = load.load_movielens(load.add_dataset(movie_folder, "club"))
    record, arrays = store.read_run("base")
    facts = dataclasses.replace(record.data, name="club", version=data.version)
    store.save_run(dataclasses.replace(record, data=facts), arrays)
    page = visit(shared_app, "datasets")
    expect(page.locator(".st-key-data-club")).to_contain_text("In use")
    expect(page.locator(".st-key-train-ml-latest-small-2016 button")).to_have_text("Train")

    lines = (movie_folder / "ratings.csv").read_bytes().splitlines(keepends=True)
    upload = {"name": "club.csv", "mimeType": "text/csv", "buffer": b"".join(lines[:-5])}
    page.locator("input[type=file]").first.set_input_files(upload)
    expect(button(page, "Remove file")).to_be_visible()
    button(page, "Add the dataset").click()
    expect(page.get_by_text("called club. Choose another name, or replace it.")).to_be_visible()
    go_to(page, "Experiments")
    go_to(page, "Datasets")
    page.get_by_text("Replace a dataset of the same name").click()
    button(page, "Add the dataset").click()
    expect(page.get_by_text("now has other files under the name club")).to_be_visible()
    expect(page.locator(".st-key-data-club")).not_to_contain_text(re.compile("In use|Use"))
    expect(button(page, "Remove file")).to_have_count(0)
    assert len(load.load_movielens("club").ratings) == len(data.ratings) - 5


def test_most_alike_says_what_it_rests_on_for_a_barely_rated_film(visit, shared_app, movie_run):
    rare = movie_run.movies.nsmallest(1, "rating_count").movieId.iloc[0]
    page = visit(shared_app, f"inside?view=Similar+movies&movie={rare}")
    expect(page.get_by_text(movie_run.similar(rare).attrs["basis"])).to_be_visible()
    expect(page.get_by_text("By who watches and likes them")).to_have_count(0)


def test_a_click_that_overtakes_the_answer_to_another_does_not_undo_it(visit, shows, shared_app, movie_run):
    page, held, holding = visit(shared_app, "datasets"), [], []

    def relay(socket):
        def answer(message):
            held.append(partial(socket.send, message)) if holding else socket.send(message)

        socket.connect_to_server().on_message(answer)

    page.route_web_socket(re.compile("stream"), relay)
    page.goto(f"{shared_app.url}/?off=taste")
    shows(page, movie_run.recommend(1, off=["taste"]))
    holding.append(True)
    button(page, "Undo the changes").click()
    while not any(b"Films for user" in send.args[0] for send in held):
        page.wait_for_timeout(20)
    page.get_by_role("radio", name="Same sitting").click()  # The toggle is still off in the browser.
    page.wait_for_timeout(100)
    while held:
        held.pop(0)()
    holding.clear()
    shows(page, movie_run.recommend(1, horizon="sitting"))
    expect(page).to_have_url(f"{shared_app.url}/?horizon=Same+sitting")
