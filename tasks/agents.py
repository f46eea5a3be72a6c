"""The tasks: one for each kind of agent call, and the chord callback, which calls no model."""

from collections.abc import Callable
from typing import get_args

from celery import Celery
from celery.exceptions import Ignore

from tiebreak.engine.calling import Caller, DuplicateError, LeavingError
from tiebreak.engine.comparing import Comparer
from tiebreak.models.progress import Dispatch
from tiebreak.review.calls import Task
from tiebreak.tasks.chords import COMPARE, CeleryQueue, task_name


def register_tasks(app: Celery, caller: Caller, comparer: Comparer) -> None:
    queue = CeleryQueue(app)

    def agent_for(task: Task) -> Callable[..., str]:
        def call_agent(job: str, item: int, role: str, call: int) -> str:
            try:
                return caller.run(job, call)
            except DuplicateError:
                # Not counted towards the chord, whose callback must wait for the one at work.
                raise Ignore from None
            except LeavingError:
                queue.send_calls(job, [Dispatch(item, call, role, task)])
                return "handed back"

        return call_agent

    def compare(job: str, item: int) -> None:
        queue.send_calls(job, comparer.run(job, item))

    for task in get_args(Task):
        app.task(agent_for(task), name=task_name(task), shared=False, typing=False)
    app.task(compare, name=COMPARE, shared=False, typing=False)
