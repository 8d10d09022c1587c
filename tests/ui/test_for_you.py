"""The For you page in a real browser."""

import re
from functools import partial

import pytest
from browsing import downloaded, enter, press, shows, upload, wait_for_table
from playwright.sync_api import expect

from recsys.personal.index import TitleIndex
from recsys.personal.profiles import ProfileStore


@pytest.fixture(scope="module")
def index(movie_run):
    return TitleIndex(movie_run.movies)


@pytest.fixture
def profiles():
    return ProfileStore()


def remove_unmatched(page, count):
    page.get_by_text(f"{count} without a match").click()
    wait_for_table(page)
    press(page, "Remove from the profile")


def look_away(page):
    """Go to another tab and back, then to another page and back."""
    tab = page.get_by_role("tab", selected=True).inner_text()
    page.get_by_role("tab", name="Your list").click()
    expect(page.get_by_placeholder("Search for a film")).to_be_visible()
    page.get_by_role("tab", name=tab).click()
    expect(page).to_have_url(re.compile("tab="))
    page.get_by_role("link", name="Datasets").click()
    expect(page.get_by_role("heading", name="Datasets")).to_be_visible()
    page.get_by_role("link", name="For you").click()


def movie_of(card):
    return int(card.get_attribute("data-movie"))


def test_each_opinion_changes_the_list_and_is_kept(visit, app, profiles, movie_run, index):
    page = visit(app, "for-you")
    shows(page, movie_run.recommend(ratings={}))
    expect(page.get_by_text("simply popular films")).to_be_visible()
    expect(page.get_by_text(f"300 films, the newest from {index.latest_year}")).to_be_visible()
    assert profiles.names() == []

    tiles, given = page.locator(".films-tiles .film"), {}
    for place, stars in enumerate((5, 0.5, 3.5)):
        given[movie_of(tiles.nth(place))] = stars
    # In one go, faster than any rerun: none may be lost.
    tiles.evaluate_all(
        """async tiles => { for (const [place, half] of [9, 0, 6].entries()) {
            tiles[place].querySelectorAll('.rate-stars button')[half].click();
            await new Promise(done => setTimeout(done, 15));
        } }"""
    )
    shows(page, movie_run.recommend(ratings=given))

    for opinion, stars in (("Seen it", None), ("Not for me", 1), ("4 stars", 4)):
        card = page.locator(".films-rows .film").first
        given[movie_of(card)] = stars
        press(card, opinion)
        shows(page, movie_run.recommend(ratings=given))

    expect(tiles.get_by_role("button", name="Remove").first).to_be_visible()
    press(page, "Show me others")
    expect(tiles.get_by_role("button", name="Remove")).to_have_count(0)

    wanted = next(movie for movie in index.ids if movie not in given)
    page.get_by_placeholder("Search for a film").fill(index.label(wanted).lower())
    expect(page.get_by_text("Closest to")).to_be_visible()
    press(page.locator(f".films-tiles [data-movie='{wanted}']"), "5 stars")
    shows(page, final := movie_run.recommend(ratings=given | {wanted: 5}))
    page.reload()
    shows(page, final)
    assert len(profiles.open("Me", index).entries()) == 7


def test_an_import_is_reviewed_fixed_added_and_edited(visit, app, profiles, movie_run, index):
    first, second, third = (index.label(movie)[:-7] for movie in (10, 20, 30))
    years = [index.years[index.row(movie)] for movie in (10, 20)]
    sheet = f'Title;Year;Stars\n"{first}";{years[0]};5\n"{second}";{years[1]};2\nQqq;1950;4\nZzz;2099;3\n'
    page = visit(app, "for-you")
    page.get_by_role("tab", name="Import").click()

    upload(page, "Title,Year,Stars\n")
    expect(page.get_by_role("alert").get_by_text("mine.csv")).to_be_visible()
    upload(page, sheet)
    expect(page.get_by_text("2 matched, 2 unmatched")).to_be_visible()
    expect(
        page.get_by_text("ml-32m (32 million ratings of 87,000 movies, to 2023) may have up to 1 more")
    ).to_be_visible()
    expect(page.get_by_text("set to work offline")).to_be_visible()
    expect(page.get_by_role("button", name="Switch to")).to_have_count(0)
    wait_for_table(page)
    page.get_by_label("Look for it in the catalogue").fill(third)
    press(page, f"It is {index.label(30)}")
    expect(page.get_by_text("3 matched, 1 unmatched")).to_be_visible()
    look_away(page)
    expect(page.get_by_text("3 matched, 1 unmatched")).to_be_visible()
    wait_for_table(page)
    page.get_by_role("button", name="Add to the profile “Me”").dblclick()
    shows(page, movie_run.recommend(ratings={10: 5, 20: 2, 30: 4}))
    expect(page.get_by_text("3 of your 4 films count in this catalogue (75%).")).to_be_visible()

    page.get_by_role("tab", name="Your ratings").click()
    press(page.locator(".films-tiles [data-movie='10']"), "1 star")
    press(page.locator(".films-tiles [data-movie='20']"), "Remove")
    expect(page.get_by_text("2 films", exact=True)).to_be_visible()
    press(page, "Undo")
    expect(page.get_by_text("3 films", exact=True)).to_be_visible()
    remove_unmatched(page, "1 film")
    expect(page.get_by_text("1 film without a match")).to_have_count(0)
    kept = profiles.open("Me", index).entries()
    assert dict(zip(kept.movieId, kept.rating, strict=True)) == {10: 1, 20: 2, 30: 4}


def test_profiles_are_made_renamed_exported_and_deleted(visit, app, profiles, index):
    profiles.open(profiles.create("Ann"), index).rate(10, 5)
    page = visit(app, "for-you")
    press(page, "Profiles")
    page.get_by_label("New profile").fill("ann")
    press(page, "Create")
    expect(page.get_by_text("There is already a profile named 'Ann'")).to_be_visible()
    page.get_by_label("Rename “Ann”").fill("*Bo*")
    press(page, "Rename")
    expect(page.get_by_text("Rename “*Bo*”")).to_be_visible()
    download = downloaded(page, "Export as CSV")
    assert download.path().read_text() == profiles.export("*Bo*")

    page.get_by_label("New profile").fill("Cy")
    press(page, "Create")
    expect(page.get_by_text("To begin with")).to_be_visible()
    page.get_by_text("Delete “Cy”").click()
    page.get_by_role("button", name="Delete for good").dblclick(delay=30)
    expect(page.get_by_text("From your 1 rating")).to_be_visible()
    expect(page.get_by_test_id("stToast").last).to_contain_text("Deleted the profile “Cy”")
    expect(page.get_by_role("button", name="Delete for good")).to_have_count(0)
    assert profiles.names() == ["*Bo*"] and not page.get_by_text("no profile named").count()


def test_a_tab_follows_its_profile_when_renamed_and_saves_nothing_once_deleted(visit, app, profiles, index):
    profiles.create("Ann")
    page = visit(app, "for-you")
    tiles = page.locator(".films-tiles .film")
    expect(tiles).to_have_count(8)
    profiles.rename("Ann", "Bo")
    press(tiles.first, "5 stars")
    expect(page.get_by_text("“Ann” has been renamed “Bo”")).to_be_visible()
    expect(page.get_by_text("From your 1 rating")).to_be_visible()
    assert profiles.names() == ["Bo"]

    profiles.delete("Bo")
    press(tiles.nth(1), "4 stars")
    expect(page.get_by_text("has been deleted, so that was not saved")).to_be_visible()
    page.mouse.move(0, 0)
    expect(page.locator('.rate-stars:not([style*=" 0%"])')).to_have_count(0)
    assert profiles.names() == []


def test_a_watchlist_is_imported_added_to_and_ranked(visit, app, profiles, movie_run, index):
    profiles.open(profiles.create("Ann"), index).rate(10, 5)
    ranked = partial(movie_run.recommend, ratings={10: 5}, n=20)
    page = visit(app, "for-you")
    card = page.locator(".films-rows .film").first
    added = movie_of(card)
    wanted = [movie for movie in range(100, 113) if movie != added]
    press(card, "Watchlist")
    expect(card.get_by_role("button", name="Watchlist", pressed=True)).to_be_visible()
    page.get_by_role("tab", name="Watchlist").click()
    shows(page, ranked(among=[added]))

    press(page, "Import a watchlist")
    rows = [f'2020-01-01,"{index.label(m)[:-7]}",{index.years[index.row(m)]},u' for m in wanted]
    upload(page, "\n".join(["Date,Name,Year,Letterboxd URI", *rows, "2020-01-01,Qqq,2021,u", ",Zzz,2022,u"]))
    wait_for_table(page)
    press(page, "Add to the profile “Ann”")
    shows(page, ranked(among=[added, *wanted]))
    remove_unmatched(page, "2 films")
    expect(page.get_by_text("1 film without a match")).to_be_visible()
    expect(page.get_by_label("Look for it in the catalogue")).to_be_visible()
    press(page, "Undo")
    expect(page.get_by_text("2 films without a match")).to_be_visible()
    press(page.locator(f".films-rows [data-movie='{added}']"), "Watchlist")
    shows(page, ranked(among=wanted))
    press(page.locator(f".films-rows [data-movie='{wanted[0]}']"), "4 stars")
    shows(page, final := ranked(among=wanted[1:], ratings={10: 5, wanted[0]: 4}))
    page.reload()
    shows(page, final)


def test_more_like_this_opens_from_a_card_and_takes_ratings(visit, app, profiles, movie_run):
    page = visit(app)
    card, alike = page.locator(".films-rows .film").first, page.get_by_role("dialog").locator(".film")

    def shown(movie):
        expected = movie_run.similar(movie, 12)["movieId"].tolist()
        expect(alike.first).to_have_attribute("data-movie", str(expected[0]))
        assert [movie_of(each) for each in alike.all()] == expected
        return expected[0]

    movie = movie_of(card)
    press(card, "More like this")
    nearest = shown(movie)
    press(alike.first, "More like this")
    shown(nearest)

    page.goto(f"{app.url}/for-you?like={movie}")
    press(alike.first, "5 stars")
    shows(page, movie_run.recommend(ratings={nearest: 5}))
    expect(alike.first.get_by_role("button", name="Remove")).to_be_visible()
    press(page.get_by_role("dialog"), "Close")
    expect(page).not_to_have_url(re.compile("like="))
    expect(alike).to_have_count(0)


def test_watching_together(visit, app, profiles, movie_run, index):
    profiles.open(profiles.create("Ann"), index).rate(10, 5)
    page = visit(app, "for-you")
    page.get_by_role("tab", name="Watch together").click()
    expect(page.get_by_text("Choose 2 to 12 people")).to_be_visible()
    enter(page, "Users of the dataset", "3, 4,")
    together = movie_run.recommend_together([{10: 5}, 3, 4])
    assert len(together)
    shows(page, together)
    look_away(page)
    expect(page.get_by_text("For Ann, user 3 and user 4")).to_be_visible()
    press(page, "Remove Ann")
    expect(page.get_by_text("For user 3 and user 4")).to_be_visible()
    page.reload()
    expect(page.get_by_text("For user 3 and user 4")).to_be_visible()


def test_together_names_who_liked_what_as_text_and_owns_up_to_a_compromise(
    visit, app, profiles, movie_run, index
):
    name, history = "<b>*Bo*<b>", movie_run.history(8).query("rating >= 4")
    profile = profiles.open(profiles.create(name), index)
    for movie in history["movieId"].tolist():
        profile.rate(movie, 5)
    together = movie_run.recommend_together([profile.ratings(), 3], 100, names=[name, ""], explain=True)
    reasons = [reason for each in together["reasons"] for reason in each]
    assert any(reason.startswith(f"Because {name} liked") for reason in reasons)
    page = visit(app, "for-you?n=100")
    page.get_by_role("tab", name="Watch together").click()
    enter(page, "Users of the dataset", "3")
    expect(page.locator(".film-reasons li")).to_have_text(reasons)

    liked = set(history["genres"].str.split("|").explode())
    genre = next(each for each in movie_run.genres if each not in liked)
    profile.rate(movie_run.recommend(3, genres=[genre])["movieId"][0].item(), 1)
    page.goto(f"{app.url}/for-you?genre={genre}")
    page.get_by_role("tab", name="Watch together").click()
    enter(page, "Users of the dataset", "3")
    expect(page.get_by_text("so these are the least disliked")).to_be_visible()
