"""A saved movie run: recommending with it, looking inside it and exporting it."""
