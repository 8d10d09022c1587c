"""Training from the app in a real browser: the first start, retraining, and an uploaded dataset."""

import os
import re
import shutil
import sys

from browsing import enter, press, shows, upload
from filelock import FileLock
from playwright.sync_api import expect

from features.layout import movie_sets
from recsys.movies.run import MovieRun
from recsys.runs import store


def test_pick_a_user_flip_a_toggle_retrain_and_go_back(visit, app, workspace, movie_run):
    page = visit(app)
    enter(page, "User id", "9")
    shows(page, movie_run.recommend(9))
    sidebar = page.get_by_test_id("stSidebar")
    sidebar.get_by_text("Taste embeddings").click()
    sidebar.get_by_text("Training settings").click()
    sidebar.get_by_label("Epochs", exact=True).fill("0")
    press(page, "Retrain")
    expect(page.get_by_text("Cannot use Epochs = 0: it must be at least 1.")).to_be_visible()
    sidebar.get_by_label("Epochs", exact=True).fill("2")

    # The old run serves meanwhile, and the job outlives a reload. It cannot save its run before we let go.
    with FileLock(workspace / "runs" / ".lock"):
        page.get_by_role("button", name="Retrain").dblclick()
        expect(sidebar.get_by_role("progressbar")).to_be_visible()
        shows(page, movie_run.recommend(9, off=["taste"]))
        page.reload()
        expect(sidebar.get_by_text("Retraining base (without Taste embeddings; Epochs: 2)")).to_be_visible()
        expect(sidebar.get_by_label("Taste embeddings", exact=True)).not_to_be_checked()
        expect(sidebar.get_by_test_id("stVegaLiteChart")).to_be_visible()
    expect(sidebar.get_by_text("The new run is")).to_be_visible()
    new = MovieRun.load(store.active_run("movielens"))
    assert new.config.epochs == 2
    assert {each.name for each in movie_run.sets} - {each.name for each in new.sets} == {"taste"}
    assert new.recommend(9).movieId.tolist() != movie_run.recommend(9).movieId.tolist()
    shows(page, new.recommend(9))

    expect(page).to_have_url(f"{app.url}/?user=9")

    # A phone's sidebar is closed, so the verdict is on the page.
    phone = visit(app)
    phone.set_viewport_size({"width": 360, "height": 740})
    phone.reload()
    expect(phone.get_by_test_id("stMain").get_by_text("The new run is")).to_be_in_viewport()
    phone.get_by_test_id("stExpandSidebarButton").click()
    expect(phone.get_by_test_id("stSidebar").get_by_text("The new run is")).to_be_visible()
    phone.close()

    sidebar.get_by_text("Taste embeddings", exact=True).click()
    expect(page.get_by_text("not in this model, so it needs retraining")).to_be_visible()
    page.get_by_role("button", name="Go back to base").dblclick(delay=30)
    shows(page, movie_run.recommend(9))
    expect(sidebar.get_by_label("Taste embeddings", exact=True)).to_be_checked()
    expect(page.get_by_text(re.compile("Preview|Changed from"))).to_have_count(0)
    assert [run.name for run in store.list_runs()] == [new.name, "base"]


def test_retraining_a_run_of_format_1_adds_the_next_visit_and_its_sets(visit, serve, home, old_run):
    page = visit(serve(home))
    shows(page, old_run.recommend(1))
    expect(page.get_by_text("Retraining adds lists for the next visit")).to_be_visible()
    expect(page.get_by_role("radio", name="Next visit")).to_be_disabled()
    expect(page.get_by_text(re.compile("Preview|needs retraining", re.I))).to_have_count(0)
    press(page, "Retrain")
    expect(page.get_by_text(re.compile("The new run is .* on the same sitting"))).to_be_visible()
    new = MovieRun.load(store.active_run("movielens"))
    defaults = {each.name for each in movie_sets() if each.default}
    assert {each.name for each in new.sets} == defaults | {each.name for each in old_run.sets}
    shows(page, new.recommend(1))
    expect(page.get_by_role("radio", name="Next visit")).to_be_checked()


def test_fault_cancelled_or_killed_training_leaves_the_old_run(visit, app, movie_run):
    first, second = visit(app), visit(app)

    press(first, "Retrain")
    app.suspend_trainer()
    press(second, "Cancel")
    expect(first.get_by_text("Training was cancelled")).to_be_visible()
    press(first, "Retrain")
    app.suspend_trainer().kill()
    expect(first.get_by_text("The trainer was killed")).to_be_visible()
    shows(first, movie_run.recommend(1))
    assert [run.name for run in store.list_runs()] == ["base"]


def test_the_first_start_trains_by_itself_and_offers_the_download_again(
    visit, start_app, home, movie_folder, tmp_path
):
    # The app's processes read only the first rows of the 2016 edition, which trains ten times sooner.
    shorten = (
        "import pandas\nread = pandas.read_pickle\npandas.read_pickle = lambda *a, **k: read(*a, **k)[:9000]"
    )
    (tmp_path / "sitecustomize.py").write_text(shorten)
    page = visit(start_app(home, PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path])))
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_text("2016 edition of MovieLens Small, because")).to_be_visible()
    expect(page.locator(".film")).to_have_count(10)

    press(page, "Try the download again")
    expect(page.get_by_text("Cannot download ml-latest-small.zip")).to_be_visible()
    assert len(store.list_runs()) == 1

    shutil.copytree(movie_folder, home / "datasets" / "ml-latest-small")
    press(page, "Try the download again")
    expect(page.get_by_text("movielens-2, trained on ml-latest-small")).to_be_visible()
    expect(page.get_by_text("2016 edition of MovieLens Small, because")).to_have_count(0)


def test_an_upload_of_a_bare_log_is_checked_trained_on_and_served(visit, serve, workspace, movie_data):
    page = visit(serve(workspace), "datasets")

    def add(name, text):
        upload(page, text, name)
        expect(page.get_by_role("button", name="Remove file")).to_be_visible()
        press(page, "Add the dataset")

    add("broken.csv", "user,item,rating\nann,1,5\nbob,1,lots\n")
    expect(page.get_by_role("alert").get_by_text("line 3")).to_be_visible()
    press(page, "Remove file")
    expect(page.get_by_role("button", name="Remove file")).to_have_count(0)
    bare = movie_data.ratings[["userId", "movieId"]].astype({"userId": "str"})
    page.get_by_text("Scale, columns and").click()
    page.get_by_role("textbox", name="Movie column").fill("what")
    page.keyboard.press("Enter")
    add("club.csv", bare.assign(userId="*u" + bare.userId + "*").to_csv(index=False, header=["user", "what"]))
    page.locator(".st-key-train-club button").click()
    page.get_by_role("link", name="See its recommendations").click()
    run = MovieRun.load(store.active_run("movielens"))
    assert run.record.data.name == "club"
    shows(page, run.recommend("*u1*"))
    expect(page.locator("h1")).to_have_text("Films for user *u1*")
    expect(page.get_by_text("These ratings have no dates")).to_be_visible()
    expect(page.locator(".film-stars").or_(page.get_by_text("★"))).to_have_count(0)

    page.get_by_role("link", name="Datasets").click()
    page.locator(".st-key-train-ml-1m button").click()
    expect(page.get_by_text("Cannot download ml-1m.zip")).to_be_visible()
