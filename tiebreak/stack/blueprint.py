from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Blueprint:
    """What the stack runs. Each command line is run with the home as its working directory."""

    # `migrate` runs first whenever this differs from the version recorded in the home.
    schema_version: str
    migrate: Sequence[str]
    dispatcher: Sequence[str]
    # The argument "{health_file}" becomes a path that the worker touches once it is ready.
    worker: Sequence[str]
    # Gives true, a count above zero or a row while a job needs the workers.
    job_is_running: str
    # The web servers that `up` adds, by name. The argument "{port}" is filled in.
    extras: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # How long the stack stays up unneeded, so that the next command finds it warm.
    linger_seconds: float = 8
