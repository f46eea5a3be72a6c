"""Whether two answers are the same. When in doubt, they differ."""

from tiebreak.compare.rules import same

__all__ = ["same"]
