"""The one exception that commands show without a traceback."""


class UserError(Exception):
    """A problem that the user can put right; the message names its cause."""
