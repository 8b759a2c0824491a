import pytest
import typer

from part_core import InputError, Settings, cli


def parsed(line):
    """The settings that a command receives for these options."""
    app = typer.Typer()

    @app.command()
    @cli.with_settings
    def command(*, settings):
        return settings

    return app(line.split(), standalone_mode=False)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", Settings()),
        ("--preset exact-copies", Settings(match="exact", scale="stretch", mirror=True)),
        ("--preset modular-kit", Settings(rotation="quarter")),
        ("--preset approximate", Settings(match="closest", scale="stretch", fit_units=True)),
        ("--preset room-scan", Settings(match="closest", rotation="upright")),
        ("--preset modular-kit --grid 2 --seed 3", Settings(rotation="quarter", grid=2, seed=3)),
        ("--scale fixed --preset exact-copies --no-mirror", Settings(match="exact")),
        ("--preset approximate --match auto --no-fit-units", Settings(scale="stretch")),
    ],
)
def test_a_preset_sets_what_no_option_does(line, expected):
    assert parsed(line) == expected


def test_an_unknown_preset_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"'rooms' is not among .*room-scan"):
        parsed("--preset rooms")
