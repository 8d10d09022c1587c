"""The column names of every table that crosses a module boundary."""

USER = "userId"
MOVIE = "movieId"
RATING = "rating"
TIME = "timestamp"

TITLE = "title"
YEAR = "year"
GENRES = "genres"
IMDB = "imdbId"
TMDB = "tmdbId"
TAG = "tag"
COUNT = "rating_count"
MEAN = "mean_rating"

RANK = "rank"
SCORE = "score"
STARS = "predicted_rating"
SOURCE = "source"
REASONS = "reasons"
PARTS = "parts"

GENRE_SEPARATOR = "|"
