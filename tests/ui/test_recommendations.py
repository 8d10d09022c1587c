"""The first page in a real browser. What it shows is held against the Python API."""

import re

import pandas as pd
import pytest
from browsing import downloaded, enter, press, query, shows
from playwright.sync_api import expect

from recsys.movies import user_summary


def test_finding_a_user_by_id_at_random_and_by_mistake(visit, app, movie_run):
    page = visit(app)
    shows(page, movie_run.recommend(1))
    box = page.get_by_label("User id")
    box.fill("42")
    box.press("Enter")
    shows(page, movie_run.recommend(42))
    assert query(page) == {"user": ["42"]}
    expect(page.get_by_text(f"{len(movie_run.history(42))} films rated")).to_be_visible()
    expect(page.locator(".taste-film")).to_have_count(12)
    expect(page.locator(".taste-genre").first).to_be_visible()

    press(page, "Random user")
    expect(page).not_to_have_url(re.compile("user=42$"))
    shows(page, movie_run.recommend(query(page)["user"][0]))

    box.fill("nobody")
    box.press("Enter")
    expect(page.get_by_text("There is no user 'nobody'")).to_be_visible()
    expect(page.locator(".film")).to_have_count(0)


def test_a_card_gives_reasons_and_a_chart_that_adds_up(visit, app, movie_run):
    best = movie_run.recommend(5, explain=True).iloc[0]
    card = visit(app, "?user=5").locator(".film").first
    expect(card.locator(".film-reasons li")).to_have_text(best.reasons)
    expect(card.locator(".film-stars b")).to_have_text(f"{best.predicted_rating:.1f}")
    expect(card.locator(".film-year")).to_have_text(str(best.year))
    expect(card.get_by_role("link")).to_have_text(["IMDb", "TMDB"])
    card.get_by_role("button", name="Why this film?").click()
    *parts, total = (float(text.replace("−", "-")) for text in card.locator(".why-value").all_inner_texts())
    assert parts == pytest.approx(list(best.parts.values()), abs=0.0051)
    assert total == pytest.approx(best.score, abs=0.0051)


def test_filters_live_in_the_address_and_the_csv_is_the_list(visit, app, movie_run):
    page = visit(app, "?user=7&n=4&genre=Drama&years=1980&years=2010&niche=0.5&variety=0.3&today=true")
    options = {"genres": ["Drama"], "years": (1980, 2010), "niche": 0.5, "variety": 0.3, "today": True}
    shows(page, movie_run.recommend(7, 4, **options))
    expect(page.get_by_text(f"{movie_run.as_of():%B %Y}, the catalogue's last day")).to_be_visible()

    press(page, "Filters")
    enter(page, "Number of films", "6")
    shows(page, longer := movie_run.recommend(7, 6, **options))
    page.reload()
    shows(page, longer)
    download = downloaded(page, "CSV")
    saved = pd.read_csv(download.path())
    assert (list(saved), saved.title.tolist()) == (list(longer), longer.title.tolist())

    page.get_by_text("As of the catalogue's last day").click()
    expect(page.get_by_text(f"{movie_run.as_of(7):%B %Y}, their last rating")).to_be_visible()
    press(page, "Filters")
    press(page, "Clear filters")
    shows(page, movie_run.recommend(7))
    expect(page).to_have_url(f"{app.url}/?user=7")


def test_the_horizon_lasts_through_a_reload_other_pages_and_going_back(visit, app, movie_run):
    later, now = movie_run.recommend(7), movie_run.recommend(7, horizon="sitting")
    assert later.movieId.tolist() != now.movieId.tolist()
    page = visit(app, "?user=7")
    sitting = page.get_by_role("radio", name="Same sitting")
    shows(page, later)
    sitting.click()
    shows(page, now)
    assert query(page) == {"user": ["7"], "horizon": ["Same sitting"]}
    page.reload()
    shows(page, now)
    download = downloaded(page, "CSV")
    assert pd.read_csv(download.path()).movieId.tolist() == now.movieId.tolist()

    page.goto(f"{app.url}/?user=7")
    shows(page, later)
    page.go_back()
    shows(page, now)
    page.get_by_role("link", name="Experiments").click()
    expect(page.get_by_role("columnheader", name="NDCG@10, next visit")).to_be_visible()
    page.get_by_role("link", name="Recommendations").click()
    expect(sitting).to_be_checked()
    page.get_by_role("link", name="Get your own list").click()
    page.get_by_role("tab", name="Watch together").click()
    enter(page, "Users of the dataset", "3, 4")
    shows(page, movie_run.recommend_together([3, 4], horizon="sitting"))
    page.get_by_role("radio", name="Next visit").click()
    shows(page, movie_run.recommend_together([3, 4]))
    assert "horizon" not in query(page)


def test_a_mangled_address_still_gives_a_list_and_a_huge_n_is_cut(visit, app, movie_run):
    page = visit(app, "?n=5000&genre=Opera&years=x&niche=7&view=nothing&horizon=never")
    shows(page, movie_run.recommend(1, 100))
    expect(page.get_by_text("The CSV has the whole list")).to_be_visible()


@pytest.mark.parametrize(("horizon", "label"), [("visit", "Next visit"), ("sitting", "Same sitting")])
def test_check_it_marks_the_hits_of_the_saved_list(horizon, label, visit, app, movie_run):
    evaluation = movie_run.evaluations[horizon]
    checks = ((user, user_summary.held_out_check(evaluation, user)) for user in movie_run.users)
    user, checked = next((user, checked) for user, checked in checks if checked and checked.hits)
    page = visit(app, f"?user={user}")
    page.get_by_text("Check it").click()
    page.get_by_role("radio", name=label).click()
    shows(page, {"movieId": checked.listed})
    marked = page.locator(".film-hit").evaluate_all("cards => cards.map(card => Number(card.dataset.movie))")
    assert marked == checked.hits
    expect(page.locator(".taste-film")).to_have_count(len(checked.hidden))
    download = downloaded(page, "CSV")
    assert pd.read_csv(download.path()).query("hit").movieId.tolist() == checked.hits


def test_check_it_leads_from_a_user_who_never_came_back_to_one_who_did(visit, app, movie_run):
    evaluation = movie_run.evaluations["visit"]
    user = next(user for user in movie_run.users if user not in evaluation.history_lengths.index)
    page = visit(app, f"?user={user}&view=Check+it")
    expect(page.get_by_text("This user has no next visit to check")).to_be_visible()
    press(page, "Find a user who has one")
    expect(page.get_by_text("This list was made before a break")).to_be_visible()
    shows(page, evaluation.of_user(int(query(page)["user"][0]))[0])


def test_toggles_preview_at_once_with_the_moves(visit, app, movie_run):
    page = visit(app)
    sidebar = page.get_by_test_id("stSidebar")
    sidebar.get_by_text("Wide only").click()
    deep = [each for each in movie_run.sets if each.side == "deep"]
    before, after = movie_run.recommend(1), movie_run.recommend(1, off=[each.name for each in deep])
    shows(page, after)
    expect(page.get_by_text("Preview without the deep side.")).to_be_visible()
    moved = sum(before.movieId != after.movieId)
    assert moved
    expect(page.locator(".film-badge")).to_have_count(moved)

    sidebar.get_by_text(deep[0].label, exact=True).click()
    shows(page, movie_run.recommend(1, off=[each.name for each in deep[1:]]))
    sidebar.get_by_text("Both").click()
    shows(page, before)
    expect(page.get_by_text("Preview without")).to_have_count(0)

    # All at once, without waiting: no click may be lost.
    for each in movie_run.sets:
        sidebar.get_by_text(each.label, exact=True).click()
    expect(page.get_by_text("Every feature set of this model is off")).to_be_visible()
    expect(sidebar.get_by_role("button", name="Retrain")).to_be_disabled()


def test_a_phone_shows_the_list_without_sideways_scrolling(visit, app):
    page = visit(app)
    page.set_viewport_size({"width": 360, "height": 740})
    page.reload()
    expect(page.locator(".film").first).to_be_in_viewport()
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth - main.clientWidth") == 0
