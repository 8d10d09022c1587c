"""Inventing a cross in a real browser, and getting a verdict on it."""

import re

from browsing import choose, press
from playwright.sync_api import expect

import recsys
from recsys.datasets.movies.planted import planted_cross


def test_add_a_cross_retrain_and_read_its_verdict_and_rules(visit, serve, home):
    planted = planted_cross(users=600, movies=160)
    recsys.train_movielens(**planted.tables, wide="movie_bias", deep="movie_stats", name="plain")
    page = visit(serve(home), f"?user={planted.newcomers[0]}")
    sidebar = page.get_by_test_id("stSidebar")
    sidebar.get_by_text("Add a cross").click()
    choose(page, "Of the user, or their likes", "User segment")
    choose(page, "Of the candidate", "brand")
    expect(sidebar.get_by_text("brand: 8 values, such as Aster")).to_be_visible()
    press(sidebar, "Add the cross")
    expect(page).to_have_url(re.compile("on=user.segment_x_brand"))
    page.reload()
    expect(sidebar.get_by_label("User segment × brand", exact=True)).to_be_checked()

    press(page, "Retrain")
    expect(page.get_by_text("The new run is better")).to_be_visible()
    expect(page.get_by_text("Its brand suits people of your segment").first).to_be_visible()
    page.get_by_role("link", name="See the new rules").click()
    for segment, brand in planted.rules.items():
        expect(page.get_by_label("Strongest pairs").get_by_text(f"{segment} → {brand}")).to_be_visible()
    expect(page.get_by_text("Fields on offer")).to_be_visible()
    page.goto(f"{page.url.partition('?')[0]}?view=Crosses")  # The added cross comes before the built-in one.
    expect(page.get_by_role("combobox", name="Cross")).to_have_value("User segment × brand")

    sidebar.get_by_text("Training settings").click()
    choose(page, "Preset", "paper")
    expect(sidebar.get_by_label("Liked movie × movie", exact=True)).to_be_checked()
    expect(sidebar.get_by_role("switch", name=re.compile("own bias"))).not_to_be_checked()
    expect(sidebar.get_by_label("Epochs", exact=True)).to_have_value("3")
