"""Turning a strategy's step into a request."""

from dataclasses import dataclass
from functools import lru_cache, partial
from hashlib import blake2b
from typing import Any

from tiebreak.review import prompts, replies
from tiebreak.review.calls import Request, Step, Task
from tiebreak.review.items import Item
from tiebreak.review.replay import pick_sample
from tiebreak.review.settings import JobSettings, Role, split_model

_ROOM = 16_000
_ROOM_AT_HIGHEST_EFFORT = 32_000
_ROOM_ON_LOCAL_SERVERS = 4_000
_ROOM_AFTER_THINKING = 4_000
# Roughly the 512 tokens below which no model caches a prefix.
_CACHEABLE_CHARACTERS = 2_000
_SHORTEST_DEADLINE = 900.0
_SLOWEST_TOKENS_A_SECOND = 25


@dataclass(frozen=True, slots=True)
class _Template:
    role: Role
    model: str
    system: str


class RequestWriter:
    """Writes one job's requests. What does not vary by item is worked out once."""

    def __init__(self, settings: JobSettings) -> None:
        self.settings = settings
        self._templates: dict[tuple[str, bool], _Template] = {}
        # Bounded, since each set of disputed fields has a shape of its own.
        self._shape = lru_cache(maxsize=64)(partial(_shape, settings))

    def request(
        self, item: Item, step: Step, *, plain: bool = False, max_tokens: int | None = None
    ) -> Request:
        """`plain` asks for no justification; `max_tokens` replaces the role's own."""
        template = self._template(step, plain)
        room = max_tokens or _room(template)
        deadline = max(_SHORTEST_DEADLINE, room / _SLOWEST_TOKENS_A_SECOND)
        return Request(
            model=template.model,
            system=template.system,
            user=prompts.user_prompt(item, step),
            schema=self.shape(step, plain=plain).schema,
            max_tokens=room,
            timeout=self.settings.timeout or deadline,
            effort=template.role.effort,
            thinking_budget=template.role.thinking_budget,
            cache_system=len(template.system) >= _CACHEABLE_CHARACTERS,
            simulation=self._simulation(item, step),
        )

    def shape(self, step: Step, *, plain: bool = False) -> replies.ReplyShape:
        return self._shape(step.task, step.subjects, plain)

    def fingerprint(self, step: Step, request: Request) -> str:
        """Equal only for calls that may share a reply, which two roles or modes never do."""
        # The order of a resolver's candidates follows the item's id, which an edit may shift.
        brief = sorted(step.brief.split("\n\n")) if step.task == "resolve" else step.brief
        parts = (
            (self.settings.mode, step.role, step.round, request.simulation),
            (request.model, request.effort, request.thinking_budget),
            (
                request.system,
                self.shape(step).schema_text,
                request.user.removesuffix(step.brief),
                brief,
            ),
        )
        return blake2b(repr(parts).encode(), digest_size=16).hexdigest()

    def _template(self, step: Step, plain: bool) -> _Template:
        key = (step.role, plain)
        if (template := self._templates.get(key)) is None:
            template = self._templates[key] = _Template(
                role=self.settings.role(step.role),
                model=self.settings.model_for(step.role),
                system=prompts.system_prompt(self.settings, step, plain=plain),
            )
        return template

    def _simulation(self, item: Item, step: Step) -> dict[str, Any] | None:
        mode, seed = self.settings.mode, self.settings.seed
        if mode == "live":
            return None
        simulation: dict[str, Any] = {"seed": f"{seed}:{step.role}:{step.round}"}
        if mode == "replayed":
            simulation["sample"] = pick_sample(item.metadata["samples"], seed, item.id, step)
        return simulation


def _room(template: _Template) -> int:
    role = template.role
    if role.max_tokens:
        return role.max_tokens
    if role.thinking_budget:
        return role.thinking_budget + _ROOM_AFTER_THINKING
    if split_model(template.model)[0] == "local":
        return _ROOM_ON_LOCAL_SERVERS
    return _ROOM_AT_HIGHEST_EFFORT if role.effort in ("xhigh", "max") else _ROOM


def _shape(
    settings: JobSettings, task: Task, subjects: tuple[str, ...], plain: bool
) -> replies.ReplyShape:
    dimensions = tuple(critic.name for critic in settings.critics)
    if task == "adjudicate":
        return replies.adjudication_shape(dimensions, subjects)
    if task == "critique":
        return replies.critique_shape(dimensions if settings.strategy == "single-critic" else ())
    resolver = task == "resolve"
    return replies.answer_shape(
        tuple(field for field in settings.fields if not resolver or field.name in subjects),
        named=settings.has_named_fields,
        resolver=resolver,
        plain=plain,
        recorded=settings.mode == "replayed",
    )
