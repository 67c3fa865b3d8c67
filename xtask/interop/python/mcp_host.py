"""Uses the demo agent through the bridge, with the official MCP client.

Usage: mcp_host.py current|older URL | mcp_host.py current|older PROGRAM ARGUMENT...

The bridge's wait must be five seconds.
"""

import asyncio
import sys
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import (
    CallToolResult,
    ElicitRequestParams,
    ElicitResult,
    ImageContent,
    TextContent,
)

QUESTION = "What should I say back?"

handshake, program, *arguments = sys.argv[1:]
bridge = StdioServerParameters(command=program, args=arguments) if arguments else program
mode, revision = {"current": ("auto", "2026-07-28"), "older": ("legacy", "2025-11-25")}[handshake]


def expect(result: CallToolResult, state: str, text: str | None = None) -> Any:
    """Checks a result's state and first block, and gives its structured content."""
    summary, first = result.structured_content, result.content[0]
    assert summary and summary["state"] == f"TASK_STATE_{state}", result
    assert text is None or (isinstance(first, TextContent) and first.text == text), result
    assert result.is_error == (state in ("FAILED", "REJECTED")), result
    return summary


async def results(host: Client) -> None:
    tool = (await host.list_tools()).tools[0]
    assert tool.name == "demo" and "sleep 2000" in (tool.description or ""), tool
    for text, state, reply in [
        ("ping", "COMPLETED", "pong"),
        ("stream 3", "COMPLETED", "0 1 2 "),
        ("fail", "FAILED", None),
        ("reject", "REJECTED", None),
    ]:
        expect(await host.call_tool("demo", {"text": text}), state, reply)


async def content(host: Client) -> None:
    file = {"name": "dot.png", "media_type": "image/png", "base64": "AAEC/w=="}
    result = await host.call_tool("demo", {"text": "Héllo", "data": {"n": 1}, "files": [file]})
    assert expect(result, "COMPLETED", "Héllo")["data"] == [{"n": 1}], result
    image = result.content[2]
    assert isinstance(image, ImageContent) and image.data == file["base64"], result


async def question(host: Client) -> None:
    asked = expect(await host.call_tool("demo", {"text": "ask"}), "INPUT_REQUIRED", QUESTION)
    answer = {"text": "blue", "task_id": asked["taskId"]}
    expect(await host.call_tool("demo", answer), "COMPLETED", "blue")


async def long_job(host: Client) -> None:
    told: list[str | None] = []

    async def note(progress: float, total: float | None, message: str | None) -> None:
        told.append(message)

    result = await host.call_tool("demo", {"text": "sleep 60000"}, progress_callback=note)
    task = {"task_id": expect(result, "WORKING")["taskId"]}
    assert "Working" in told, told
    expect(await host.call_tool("a2a_task_status", task), "WORKING")
    expect(await host.call_tool("a2a_task_cancel", task), "CANCELED")


async def fill_in(context: object, params: ElicitRequestParams) -> ElicitResult:
    assert params.message == QUESTION, params
    return ElicitResult(action="accept", content={"text": "green"})


async def main() -> None:
    async with Client(bridge, mode=mode) as host:
        assert host.protocol_version == revision, host.protocol_version
        for check in (results, content, question, long_job):
            await check(host)
    async with Client(bridge, mode=mode, elicitation_callback=fill_in) as host:
        expect(await host.call_tool("demo", {"text": "ask"}), "COMPLETED", "green")
    print(f"{revision}: results, content, question, long job, elicitation")


asyncio.run(main())
