"""The one exception that bad input raises."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the place and the cause."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(problem)
