"""The `tierce` command, as a filter that must succeed."""

from tierce.testing.commands import run_command


def run_tierce(*words, text):
    outcome = run_command(["tierce", *words], text)
    assert outcome.status == 0, outcome.errors
    return outcome.output
