"""What a job asks for. Stored with the job and fixed for its life."""

from decimal import Decimal
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from tiebreak.review.items import ItemKind

DEFAULT_MODEL = "claude-sonnet-5-6"
NOT_STATED = "not stated"
PLAIN_FIELD = "answer"
SOLVERS = ("solver_a", "solver_b", "solver_c", "solver_d", "solver_e")
RELAY_ROLES = ("planner", "critic", "solver")
AUDITING_STRATEGIES = ("panel", "single-critic")
_OTHER_VENDORS = {"gpt-": "openai", "gemini-": "gemini"}

Mode = Literal["live", "simulated", "replayed"]
Provider = Literal["anthropic", "openai", "gemini", "local"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Strategy = Literal["self-relay", "gated", "vote", "relay", "single", "panel", "single-critic"]
AnswerType = Literal["auto", "text", "choice", "boolean", "number", "date", "list", "set", "math"]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=2_000_000_000)]
ThinkingBudget = Annotated[int, Field(ge=1024, le=1_000_000)]
MaxTokens = Annotated[int, Field(ge=1, le=10_000_000)]
Dollars = Annotated[Decimal, Field(ge=0, le=1_000_000_000)]


def split_model(model: str) -> tuple[Provider, str]:
    """`openai:NAME` as its provider and name. A bare name is Anthropic's."""
    prefix, colon, name = model.partition(":")
    if not colon:
        return "anthropic", model
    for provider in get_args(Provider):
        if prefix == provider and name:
            return provider, name
    raise ValueError(
        f"{model!r} names no known provider: write NAME for a Claude model, "
        "or openai:NAME, gemini:NAME or local:NAME"
    )


def _canonical_model(model: str) -> str:
    provider, name = split_model(model.strip())
    if not name:
        raise ValueError("a model needs a name")
    # Without its prefix, another vendor's model would send the text to Anthropic.
    vendor = next((v for start, v in _OTHER_VENDORS.items() if name.startswith(start)), None)
    if vendor and name == model.strip():
        raise ValueError(f"{name} is not a Claude model: write {vendor}:{name}")
    is_plain = provider == "anthropic" and ":" not in name and not vendor
    return name if is_plain else f"{provider}:{name}"


Model = Annotated[str, AfterValidator(_canonical_model)]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class AnswerField(Frozen):
    """One answer that solvers give for each item."""

    name: Name = PLAIN_FIELD
    question: str = ""
    type: AnswerType = "auto"
    choices: tuple[str, ...] = ()
    # Relative: at 0.01, numbers within 1% of the larger one agree.
    tolerance: Share = 0
    quote: bool = False

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        folded = {choice.strip().casefold() for choice in self.choices}
        if len(folded) < len(self.choices) or "" in folded:
            raise ValueError("choices must not be empty, and must differ by more than case")
        if self.type == "choice" and not self.choices:
            raise ValueError("a field of type choice needs choices")
        if self.choices and self.type not in ("auto", "choice", "list", "set"):
            raise ValueError(f"a field of type {self.type} takes no choices")
        return self


class Critic(Frozen):
    name: Name
    mandate: str = Field(min_length=1)


DEFAULT_PANEL = (
    Critic(
        name="accuracy",
        mandate="Claims that are false, that the given sources contradict, "
        "or that are inconsistent with each other.",
    ),
    Critic(
        name="logic",
        mandate="Conclusions that do not follow from what comes before them: invalid inferences, "
        "wrong calculations, circular arguments, and assumptions treated as proven.",
    ),
    Critic(
        name="completeness",
        mandate="Anything that the prompt asked for and the output leaves out or only half covers.",
    ),
)


class Role(Frozen):
    """What one role does differently from the rest of the job."""

    model: Model | None = None
    effort: Effort | None = None
    thinking_budget: ThinkingBudget | None = None
    max_tokens: MaxTokens | None = None


class Price(Frozen):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars


class RateLimit(Frozen):
    """The most that may be used in a minute."""

    requests: Count | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None


class JobSettings(Frozen):
    strategy: Strategy = "self-relay"
    mode: Mode = "live"
    seed: int = Field(0, ge=0, le=2**32)

    model: Model = DEFAULT_MODEL
    effort: Effort | None = None
    thinking_budget: ThinkingBudget | None = None
    max_tokens: MaxTokens | None = None
    roles: dict[str, Role] = Field(default_factory=dict)

    instruction: str = ""
    fields: tuple[AnswerField, ...] = Field((AnswerField(),), min_length=1, max_length=40)
    critics: tuple[Critic, ...] = Field(DEFAULT_PANEL, min_length=1, max_length=12)

    threshold: Share = 0.75
    rounds: int = Field(2, ge=1, le=10)
    share: Literal["mental-model", "thinking"] = "mental-model"
    always_adjudicate: bool = False
    review_below: Share | None = None

    batch: bool = False
    reuse: bool = False
    timeout: float | None = Field(None, gt=0, le=7200)
    max_in_flight: Count | None = None
    prices: dict[Model, Price] = Field(default_factory=dict)
    limits: dict[Model, RateLimit] = Field(default_factory=dict)

    @field_validator("roles", mode="before")
    @classmethod
    def _accept_bare_models(cls, roles: object) -> object:
        if not isinstance(roles, dict):
            return roles
        return {
            name: {"model": role} if isinstance(role, str) else role for name, role in roles.items()
        }

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for what, named in (("field", self.fields), ("critic", self.critics)):
            if len({entry.name.casefold() for entry in named}) < len(named):
                raise ValueError(f"every {what} needs a name of its own")
        if any(critic.name in ("adjudicator", "critic") for critic in self.critics):
            raise ValueError("a panel's critic cannot be named adjudicator or critic")
        known = {*self.role_names, self._group}
        if unknown := sorted(self.roles.keys() - known):
            raise ValueError(
                f"{self.strategy} has no role {unknown[0]!r}; "
                f"its roles are {', '.join(sorted(known))}"
            )
        return self

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        for name in self.role_names:
            role = self.role(name)
            if role.max_tokens and (role.thinking_budget or 0) >= role.max_tokens:
                raise ValueError("max_tokens must be larger than thinking_budget, which it holds")
            if role.thinking_budget and split_model(self.model_for(name))[0] != "anthropic":
                raise ValueError(
                    f"only Claude takes a thinking budget: give {name} an effort instead"
                )
        if self.batch and self.providers != {"anthropic"}:
            raise ValueError("batch works with Claude models only")
        if self.mode == "replayed" and (self.kind == "output" or self.has_named_fields):
            raise ValueError("replay serves recorded answers, so it needs plain questions")
        return self

    @property
    def kind(self) -> ItemKind:
        return "output" if self.strategy in AUDITING_STRATEGIES else "question"

    @property
    def has_named_fields(self) -> bool:
        return len(self.fields) > 1 or self.fields[0].name != PLAIN_FIELD

    @property
    def role_names(self) -> tuple[str, ...]:
        """Every role that the strategy may call."""
        match self.strategy:
            case "self-relay" | "gated":
                return (*SOLVERS[:2], "resolver")
            case "vote":
                return SOLVERS
            case "relay":
                return RELAY_ROLES
            case "single":
                return SOLVERS[:1]
            case "panel":
                return (*(critic.name for critic in self.critics), "adjudicator")
            case "single-critic":
                return ("critic",)

    @property
    def first_calls(self) -> int:
        """How many of the roles start on an item together."""
        if self.strategy == "panel":
            return len(self.critics)
        return 2 if self.strategy in ("self-relay", "vote") else 1

    @property
    def providers(self) -> set[Provider]:
        return {split_model(self.model_for(name))[0] for name in self.role_names}

    @property
    def _group(self) -> str:
        """The role name that stands for every solver, or every critic."""
        return "critic" if self.kind == "output" else "solver"

    def role(self, name: str) -> Role:
        """The role's own settings, then its group's, then the job's."""
        chosen = {key: getattr(self, key) for key in Role.model_fields}
        grouped = self.strategy != "relay" and name not in ("resolver", "adjudicator")
        for layer in (self.roles.get(self._group) if grouped else None, self.roles.get(name)):
            if layer:
                chosen |= layer.model_dump(exclude_none=True)
        return Role.model_construct(**chosen)

    def model_for(self, name: str) -> str:
        return self.role(name).model or self.model
