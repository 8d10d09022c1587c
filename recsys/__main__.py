"""`python -m recsys` is the `recsys` command."""

from recsys.cli import script

script()
