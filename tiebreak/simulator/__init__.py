"""A strict loopback provider for trying out, tests and benchmarks."""

from tiebreak.simulator.exchange import Action, Asked, Entry
from tiebreak.simulator.server import Simulator

__all__ = ["Action", "Asked", "Entry", "Simulator"]
