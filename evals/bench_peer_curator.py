"""Curator's part in the peer benchmark. Runs in its own venv."""

# mypy: disable-error-code="import-not-found"

import json
from pathlib import Path
from typing import Any

from bespokelabs import curator
from bespokelabs.curator.request_processor.online.anthropic_online_request_processor import (
    AnthropicOnlineRequestProcessor,
)
from datasets import Dataset

_IN_FLIGHT = 1_000
_NO_LIMIT = 10**12


class Solver(curator.LLM):  # type: ignore[misc]
    def prompt(self, row: dict[str, str]) -> str:
        return row["prompt"]

    def parse(self, row: dict[str, str], response: str) -> dict[str, str]:
        return {"answer": json.loads(response)["answer"]}


def ask_all(url: str, request: dict[str, Any], prompts: list[str]) -> list[str]:
    # It would probe for rate limits with a fixed, older model that the simulator does not serve.
    AnthropicOnlineRequestProcessor.test_call = lambda _: {}
    solver = Solver(
        model_name=request.pop("model"),
        backend="anthropic",
        generation_params=request,
        backend_params={
            "base_url": f"{url}/v1",
            "max_concurrent_requests": _IN_FLIGHT,
            "max_requests_per_minute": _NO_LIMIT,
            "max_input_tokens_per_minute": _NO_LIMIT,
            "max_output_tokens_per_minute": _NO_LIMIT,
        },
    )
    return list(solver(Dataset.from_dict({"prompt": prompts})).dataset["answer"])


if __name__ == "__main__":
    answers = ask_all(**json.loads(Path("workload.json").read_bytes()))
    print(sum(map(bool, answers)))
