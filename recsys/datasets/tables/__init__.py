"""The one table reader, behind ratings, movies, exports and click tables."""
