"""The floor of the peer benchmark: the official SDK and nothing else. Runs in its own venv."""

import asyncio
import json
from pathlib import Path
from typing import Any

from anthropic import AsyncAnthropic, DefaultAioHttpClient

_IN_FLIGHT = 1_000


async def ask_all(url: str, request: dict[str, Any], prompts: list[str]) -> list[Any]:
    slots = asyncio.Semaphore(_IN_FLIGHT)
    async with AsyncAnthropic(base_url=url, http_client=DefaultAioHttpClient()) as client:

        async def ask(prompt: str) -> Any:
            async with slots:
                turns: Any = [{"role": "user", "content": prompt}]
                reply = await client.messages.with_raw_response.create(messages=turns, **request)
                message: Any = await reply.json()
            return json.loads(message["content"][-1]["text"])

        return await asyncio.gather(*map(ask, prompts))


if __name__ == "__main__":
    replies = asyncio.run(ask_all(**json.loads(Path("workload.json").read_bytes())))
    print(sum(bool(reply["answer"]) for reply in replies))
