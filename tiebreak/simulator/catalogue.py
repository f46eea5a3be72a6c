"""The models that the simulator knows, with the rules that their providers document."""

from dataclasses import dataclass
from typing import Any

from tiebreak.simulator.exchange import ApiError

EFFORTS = ("low", "medium", "high", "xhigh", "max")
_THINKING_TYPES = ("adaptive", "enabled", "disabled", "between_tools")


@dataclass(frozen=True, slots=True)
class ClaudeModel:
    thinking: tuple[str, ...] = ("adaptive",)
    thinks_unasked: bool = True
    efforts: tuple[str, ...] = EFFORTS
    # Whether turning thinking off is refused above effort high.
    must_think_at_top_effort: bool = False
    cache_minimum: int = 512
    context_window: int = 1_000_000
    max_tokens: int = 128_000


_SWITCHABLE = ("adaptive", "disabled")
_WITH_BUDGET = ("adaptive", "disabled", "enabled")
_NO_XHIGH = ("low", "medium", "high", "max")
_HAIKU_4_5 = ClaudeModel(("enabled", "disabled"), False, (), False, 4096, 200_000, 64_000)
_ALWAYS_THINKING = (
    *("sonnet-5-6", "opus-5-6", "opus-5-5", "fable-5", "fable-5-1", "fable-5-2"),
    *("mythos-5", "mythos-5-1", "mythos-5-2"),
)
_CLAUDE = {
    **{f"claude-{name}": ClaudeModel() for name in _ALWAYS_THINKING},
    "claude-haiku-5-5": ClaudeModel(_SWITCHABLE, must_think_at_top_effort=True),
    "claude-sonnet-5-5": ClaudeModel(("adaptive", "between_tools"), must_think_at_top_effort=True),
    "claude-opus-5": ClaudeModel(_SWITCHABLE, must_think_at_top_effort=True),
    "claude-sonnet-5": ClaudeModel(_SWITCHABLE, cache_minimum=1024),
    "claude-opus-4-8": ClaudeModel(_SWITCHABLE, False, cache_minimum=1024),
    "claude-opus-4-7": ClaudeModel(_SWITCHABLE, False, cache_minimum=2048),
    "claude-sonnet-4-6": ClaudeModel(_WITH_BUDGET, False, _NO_XHIGH, cache_minimum=1024),
    "claude-opus-4-6": ClaudeModel(_WITH_BUDGET, False, _NO_XHIGH, cache_minimum=4096),
    "claude-haiku-4-5": _HAIKU_4_5,
    "claude-haiku-4-5-20251001": _HAIKU_4_5,
}
CHAT_MODELS = {
    "openai": ("gpt-6.2-sol", "gpt-6.1-terra", "gpt-6-luna", "gpt-6.3-astra"),
    "gemini": (
        *("gemini-3.8-flash", "gemini-3.5-flash-lite"),
        *("gemini-4-hydrogen", "gemini-4-neon", "gemini-4-carbon"),
    ),
}


def claude_model(name: str) -> ClaudeModel:
    if name not in _CLAUDE:
        raise ApiError(f"model: {name} (the simulator knows {', '.join(_CLAUDE)})", 404)
    return _CLAUDE[name]


def model_info(name: str) -> dict[str, Any]:
    """The model as the Models API describes it."""
    model = claude_model(name)
    efforts = {effort: {"supported": effort in model.efforts} for effort in EFFORTS}
    types = {kind: {"supported": kind in model.thinking} for kind in _THINKING_TYPES}
    return {
        "type": "model",
        "id": name,
        "display_name": f"{name} (simulated)",
        "created_at": "2026-01-01T00:00:00Z",
        "lifecycle": "active",
        "max_tokens": model.max_tokens,
        "max_input_tokens": model.context_window,
        "capabilities": {
            "batch": {"supported": True},
            "structured_outputs": {"supported": True},
            "effort": {"supported": bool(model.efforts), **efforts},
            "thinking": {"supported": True, "types": types},
        },
    }
