"""A Wide&Deep recommender for movies and clicks."""
