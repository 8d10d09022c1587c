"""The movie task: from ratings to a measured run, and from a run to explained lists."""
