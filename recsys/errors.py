"""The errors that a user can put right. Every interface shows them as one message, without a traceback."""


class RecsysError(ValueError):
    """A mistake or fault whose message names the cause and the remedy. `field` is the argument at fault."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFoundError(RecsysError):
    """A run, user, movie, dataset or profile that does not exist."""
