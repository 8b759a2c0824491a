"""The one error that users are expected to meet."""


class InputError(Exception):
    """Input that cannot be used. The message is one line that names the input and the cause."""


class UnitsError(InputError):
    """A kit and a target that plainly differ in their units."""

    def __init__(self, message: str, factor: float = 1.0) -> None:
        super().__init__(message)
        self.factor = factor  # by which the kit would have to be scaled; 1 if that is not known
