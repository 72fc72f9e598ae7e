"""What goes wrong with an implementation, as a line of a report."""


class Failure(Exception):
    """An implementation refused a problem, crashed, hung or gave a wrong result."""


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}"
