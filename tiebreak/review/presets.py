"""Named choices of models. A role that the user set keeps its model."""

from collections.abc import Collection
from typing import Literal

from tiebreak.review.settings import JobSettings, Provider, Role, split_model

Preset = Literal["economy", "diverse"]

_CHEAP_MODEL = "claude-haiku-5-5"
_OTHER_VENDORS = {
    "accuracy": "openai:gpt-6.2-sol",
    "solver_b": "openai:gpt-6.2-sol",
    "completeness": "gemini:gemini-3.8-flash",
}


def preset_roles(
    settings: JobSettings, preset: Preset, keys: Collection[Provider]
) -> dict[str, Role]:
    """`keys` holds the providers that the job is able to call."""
    if preset == "economy":
        judges = ("resolver", "adjudicator")
        # Never a role on another provider, whose text the user has not offered to Anthropic.
        models = {
            name: _CHEAP_MODEL
            for name in settings.role_names
            if name not in judges and split_model(settings.model_for(name))[0] == "anthropic"
        }
    else:
        models = {
            name: model
            for name, model in _OTHER_VENDORS.items()
            if name in settings.role_names and split_model(model)[0] in keys
        }
    roles = dict(settings.roles)
    users_own = settings.model_copy(update={"model": None})
    for name, model in models.items():
        if users_own.role(name).model is None:
            roles[name] = roles.get(name, Role()).model_copy(update={"model": model})
    return roles
