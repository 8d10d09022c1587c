"""One module for each page. Each has a `show` function, and holds layout and no logic."""
