"""The one error that users are expected to meet."""


class InputError(Exception):
    """Input that cannot be used. The message is one line that names the input and the cause."""
