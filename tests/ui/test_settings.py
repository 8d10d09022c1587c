"""A number that may be left to the training, in the app's inputs and as a flag."""

from argparse import ArgumentParser

import pytest
from pydantic import Field, PositiveInt
from streamlit.testing.v1 import AppTest

from recsys.cli.training import _add_settings
from recsys.config import RunConfig
from recsys.errors import RecsysError
from recsys.ui.controls import setting_from_text, setting_text


class Config(RunConfig):
    rows: int | None = Field(None, ge=100, le=5_000_000, description="Most rows")
    width: PositiveInt | None = Field(None, description="How wide")


def test_its_flag_takes_a_number_or_auto():
    _add_settings(parser := ArgumentParser(), Config)
    assert "--width N|auto How wide. Default: auto" in " ".join(parser.format_help().split())
    config = Config.of(**vars(parser.parse_args(["--rows", "Auto", "--width", "3"])))
    assert (config.rows, config.width) == (None, 3)
    with pytest.raises(RecsysError, match="at most 5,000,000"):
        Config.of(rows=10**7)


@pytest.mark.parametrize("value", [None, 200])
@pytest.mark.parametrize("name", ["rows", "width"])
def test_a_link_holds_it(name, value):
    assert setting_from_text(Config.model_fields[name], setting_text(value)) == value


def test_its_input_may_be_filled_and_emptied():
    def page(config, draft):
        from recsys.ui.controls import settings_inputs

        settings_inputs(config, ["rows", "width"], "settings", draft)

    draft = {"rows": 256, "width": None}
    app = AppTest.from_function(page, args=(Config, draft), default_timeout=90).run()
    assert [(each.value, each.placeholder) for each in app.number_input] == [
        (256, "Automatic"),
        (None, "Automatic"),
    ]
    app.number_input[0].set_value(None)
    app.number_input[1].set_value(8).run()
    assert draft == {"rows": None, "width": 8}
