"""Errors whose message is written for the user and says what to do next."""


class TiebreakError(Exception):
    """The base of every error that Tiebreak raises on purpose."""


class InputError(TiebreakError):
    """The file, the options or the environment need fixing. Nothing was stored or spent."""


class NotFoundError(InputError):
    """No such job or item."""


class ConfirmationNeededError(InputError):
    """A job is expected to cost enough that it needs a yes or a cap."""


class ServiceError(TiebreakError):
    """Postgres, Redis or the local stack cannot be reached or started."""
