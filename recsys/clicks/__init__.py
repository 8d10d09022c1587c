"""The click task: from a table of clicks to a measured run, and from a run to probabilities."""
