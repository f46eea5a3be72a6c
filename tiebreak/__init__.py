"""A second opinion on thousands of LLM answers, and a third only when the first two disagree."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tiebreak.review.errors import (
    ConfirmationNeededError,
    InputError,
    NotFoundError,
    ServiceError,
    TiebreakError,
)

if TYPE_CHECKING:
    from tiebreak.client import Client, Job, Plan, Summary, Trail, VerdictRow

__all__ = [
    "Client",
    "ConfirmationNeededError",
    "InputError",
    "Job",
    "NotFoundError",
    "Plan",
    "ServiceError",
    "Summary",
    "TiebreakError",
    "Trail",
    "VerdictRow",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use: workers must patch before psycopg loads, and --help must be quick.
    if name in __all__:
        return getattr(import_module("tiebreak.client"), name)
    raise AttributeError(f"module 'tiebreak' has no attribute {name!r}")
