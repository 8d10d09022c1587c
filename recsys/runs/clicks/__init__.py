"""A saved click run: predicting with it and exporting it."""
