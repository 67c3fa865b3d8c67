"""The demo agent's behaviour and hosting, free of any SDK version."""

import asyncio
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import uvicorn
from starlette.types import ASGIApp

HOST = "127.0.0.1"
PORT = int(sys.argv[1])
URL = f"http://{HOST}:{PORT}"
REST_PATH = "/rest"

CARD: dict[str, Any] = {
    "name": "Python demo",
    "description": "The demo agent on the official Python SDK.",
    "version": "1.0.0",
    "capabilities": {"streaming": True, "pushNotifications": True},
    "defaultInputModes": ["*/*"],
    "defaultOutputModes": ["*/*"],
    "skills": [{"id": "demo", "name": "Demo", "description": "Echoes.", "tags": ["demo"]}],
}


@dataclass
class State:
    """Move to the state of this name, spelled as in 1.0 without the prefix."""

    name: str


@dataclass
class Chunk:
    """Add text to the artifact."""

    text: str
    append: bool = False
    last: bool = True


class Echo:
    """Make the message's parts the artifact."""


async def steps(text: str, *, is_answer: bool) -> AsyncIterator[State | Chunk | Echo]:
    """What a task does for a message that starts with this text."""
    yield State("WORKING")
    match [] if is_answer else text.split():
        case ["ask"]:
            yield State("INPUT_REQUIRED")
            return
        case ["reject"]:
            yield State("REJECTED")
            return
        case ["fail"]:
            yield State("FAILED")
            return
        case ["sleep", millis]:
            await asyncio.sleep(int(millis) / 1000)
            yield Chunk("done")
        case ["stream", count, millis]:
            for i in range(int(count)):
                await asyncio.sleep(int(millis) / 1000)
                yield Chunk(f"{i} ", append=i > 0, last=i == int(count) - 1)
        case _:
            yield Echo()
    yield State("COMPLETED")


async def serve(app: ASGIApp) -> None:
    await uvicorn.Server(uvicorn.Config(app, host=HOST, port=PORT, log_level="warning")).serve()
