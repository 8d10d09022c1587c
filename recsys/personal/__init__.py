"""One person's own ratings: finding titles, importing exports and keeping profiles."""
