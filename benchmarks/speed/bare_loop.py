"""The least that a script could do: call once for each case, and keep nothing.

python bare_loop.py CONCURRENCY httpx|aiohttp
"""

import asyncio
import json
import sys
from pathlib import Path

import openai


async def main(concurrency: int, transport: str) -> None:
    cases = map(json.loads, Path("cases.jsonl").read_text().splitlines())
    connections = openai.DefaultAioHttpClient() if transport == "aiohttp" else None
    async with openai.AsyncOpenAI(http_client=connections) as client:

        async def work() -> None:
            for case in cases:
                message = {"role": "user", "content": f"Question: {case['input']}\nAnswer: {case['output']}"}
                await client.chat.completions.create(model="bench", messages=[message])

        await asyncio.gather(*(work() for _ in range(concurrency)))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), sys.argv[2]))
