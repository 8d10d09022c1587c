"""The errors that a user can put right. Every interface shows them as one message, without a traceback."""


class RecsysError(ValueError):
    """A mistake or fault whose message names the cause and the remedy."""


class NotFoundError(RecsysError):
    """A run, user, movie, dataset or profile that does not exist."""
