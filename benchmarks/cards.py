"""What default lists show: how their picks' stars compare with the person's, and which films they cite."""

from collections.abc import Collection, Iterable

import pandas as pd

from features.columns import COUNT, MOVIE, RANK, RATING, REASONS, STARS, TITLE
from features.log import LIKED
from recsys.movies.run import MovieRun
from recsys.personal.titles import display_title

CITATION = "Because "
OPENING, JOINT = "Because you liked ", " and "
STAR_MARGIN, FEW_RATINGS = 0.25, 2
BELOW, UNLIKED, LIKED_FILM, THIN = (
    "Cards predicted below their mean",
    "Cards citing an unliked film",
    "Cards citing a liked film",
    "Lists led by a barely rated film",
)
NOTE = (
    f"Default top tens, pooled over the seeds. Below means by more than {STAR_MARGIN} stars, a liked film "
    f"got {LIKED:g} stars or more from that person, and a barely rated one has at most {FEW_RATINGS} "
    "ratings. Citations are read from the text of the reasons."
)


def judged(run: MovieRun, lists: Iterable[tuple[pd.DataFrame, pd.DataFrame]]) -> pd.DataFrame:
    """A row of true and false for each card, from people's ratings and their explained lists."""
    movies = run.movies.set_index(MOVIE)
    titles, rows = movies[TITLE].map(display_title), []
    for ratings, cards in lists:
        liked = set(titles[ratings.loc[ratings[RATING] >= LIKED, MOVIE]])
        for card in cards.to_dict("records"):
            cited = [
                names_only(reason.removeprefix(OPENING), liked)
                for reason in card[REASONS]
                if reason.startswith(CITATION)
            ]
            row = {BELOW: card[STARS] < ratings[RATING].mean() - STAR_MARGIN}
            row |= {UNLIKED: not all(cited), LIKED_FILM: any(cited)}
            rows.append(row | ({THIN: movies[COUNT][card[MOVIE]] <= FEW_RATINGS} if card[RANK] == 1 else {}))
    return pd.DataFrame(rows, dtype=float)


def names_only(text: str, titles: Collection[str]) -> bool:
    """Whether a text is some of these titles joined by "and", a word that a title may also hold."""
    words = text.split(JOINT)
    return text in titles or any(
        JOINT.join(words[:end]) in titles and names_only(JOINT.join(words[end:]), titles)
        for end in range(1, len(words))
    )


def summary(seeds: Iterable[pd.DataFrame]) -> dict[str, str]:
    """A table's row, from what `judged` gave for each seed."""
    cards = pd.concat(seeds)
    return {"Lists": f"{cards[THIN].count():,}"} | {name: f"{cards[name].mean():.1%}" for name in cards}
