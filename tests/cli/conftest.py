import io
import json
from dataclasses import dataclass

import pandas as pd
import pytest

from recsys.cli import main


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def csv(self):
        return pd.read_csv(io.StringIO(self.out))


@pytest.fixture
def attempt(capsys):
    """Runs a command, given as text and any further words, in this process."""

    def run(text, *words):
        capsys.readouterr()
        try:
            code = main([*text.split(), *map(str, words)])
        except SystemExit as exit:
            code = exit.code
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def cli(attempt):
    """Runs a command that must succeed."""

    def run(*words):
        result = attempt(*words)
        assert result.code == 0, result.err
        return result

    return run


@pytest.fixture
def refused(attempt):
    """Runs a command that must fail with one message and no result, and gives the message."""

    def run(*words):
        result = attempt(*words)
        assert result.code != 0
        assert result.out == ""
        assert result.err.count("error: ") == 1
        return result.err.partition("error: ")[2]

    return run
