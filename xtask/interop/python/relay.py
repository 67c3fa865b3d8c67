"""The line protocol between the checks and a client; see `xtask/src/interop/client.rs`."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Callable
from typing import Any

Json = dict[str, Any]


async def relay(
    call: Callable[[str, Json], AsyncIterator[Json]], name_error: Callable[[Exception], str]
) -> None:
    """Answers each call on standard input until it closes."""
    while line := await asyncio.to_thread(sys.stdin.readline):
        request = json.loads(line)
        reply: Json
        try:
            reply = {"results": [r async for r in call(request["method"], request["params"])]}
        except Exception as error:
            reply = {"error": name_error(error), "message": str(error)}
        print(json.dumps(reply), flush=True)
