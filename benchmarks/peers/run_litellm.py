"""A bare litellm loop: no retries, no cache, nothing saved."""

import asyncio
import json

import job
import litellm

SCHEMA = {"name": "verdicts", "strict": True, "schema": job.Verdicts.model_json_schema()}


async def work(queue) -> int:
    passed = 0
    for item in queue:
        response = await litellm.acompletion(
            model=f"openai/{job.MODEL}",
            api_base=job.URL,
            messages=[{"role": "user", "content": job.prompt(item)}],
            response_format={"type": "json_schema", "json_schema": SCHEMA},
            temperature=0,
        )
        passed += job.passes(json.loads(response.choices[0].message.content))
    return passed


async def main() -> int:
    queue = iter(job.ITEMS)
    return sum(await asyncio.gather(*(work(queue) for _ in range(job.IN_FLIGHT))))


job.check(asyncio.run(main()))
