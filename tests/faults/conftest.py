import pytest

from tot_lang.cli.main import main


@pytest.fixture
def tot(capsys):
    """Runs a command, and gives its exit status, output and errors."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
