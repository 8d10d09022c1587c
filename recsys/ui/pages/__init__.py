"""One module for each page, with a `show` function. A long page keeps some tabs in PAGE_PART.py."""
