"""From ratings to a saved, measured run."""
