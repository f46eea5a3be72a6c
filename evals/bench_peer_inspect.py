"""Inspect's part in the peer benchmark. Runs in its own venv."""

# mypy: disable-error-code="import-not-found"

import asyncio
import json
from pathlib import Path
from typing import Any

import inspect_ai
from anthropic import DefaultAioHttpClient
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig, get_model
from inspect_ai.solver import solver

_IN_FLIGHT = 500


def ask_all(url: str, request: dict[str, Any], prompts: list[str]) -> list[str]:
    model = get_model(
        f"anthropic/{request['model']}",
        base_url=url,
        config=GenerateConfig(
            max_tokens=request["max_tokens"], max_connections=_IN_FLIGHT, cache_prompt=False
        ),
        # Its own `response_schema` sends a beta form, which the simulator does not take.
        extra_body={name: request[name] for name in ("output_config", "thinking")},
        streaming=False,
        http_client=DefaultAioHttpClient(),
    )
    answers: list[str] = []

    async def ask(prompt: str) -> None:
        turns = [ChatMessageSystem(content=request["system"]), ChatMessageUser(content=prompt)]
        output = await model.generate(turns)
        answers.append(json.loads(output.completion)["answer"])

    def both_solvers() -> Any:
        async def solve(state: Any, generate: Any) -> Any:
            await asyncio.gather(*(ask(state.input_text) for _ in range(state.metadata["calls"])))
            return state

        return solve

    # Much of Inspect's cost is for each sample, so a sample holds both of a question's calls.
    samples = [
        Sample(prompts[at], metadata={"calls": min(2, len(prompts) - at)})
        for at in range(0, len(prompts), 2)
    ]
    (log,) = inspect_ai.eval(
        inspect_ai.Task(dataset=samples, solver=solver(both_solvers)()),
        model=model,
        max_samples=_IN_FLIGHT // 2,
        display="none",
        score=False,
        ctl_server=False,
        log_realtime=False,
        log_model_api=False,
        log_buffer=len(samples),
    )
    if log.status != "success":
        raise SystemExit(str(log.error))
    return answers


if __name__ == "__main__":
    print(sum(map(bool, ask_all(**json.loads(Path("workload.json").read_bytes())))))
