"""Learned embeddings. Only well-rated movies have one of their own: free ids overfit on small data."""

from features.histories import LIKES, RECENT
from features.profiles import liked_movie_bag, profile_bag
from features.sets import Cross, FeatureSet

SET = FeatureSet(
    name="embeddings",
    side="deep",
    label="Learned embeddings",
    description="Learns a vector for each genre, decade, tag and well-rated movie, "
    "and matches yours with the movie's.",
    reason="Its genres, decade and themes suit you",
    crosses=(
        Cross("genre_embedding", "genre", "genre", profile_bag("genre", RECENT)),
        Cross("decade_embedding", "era", "era", profile_bag("era", RECENT)),
        Cross("tag_embedding", "tag", "tag", profile_bag("tag", LIKES)),
        Cross("movie_embedding", "movie", "movie", liked_movie_bag, sparse=True),
    ),
)
