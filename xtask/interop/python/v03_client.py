"""Relays calls through the client of a2a-sdk 0.3. Usage: v03_client.py URL BINDING"""

import asyncio
import sys
from collections.abc import AsyncIterator

import grpc
import httpx
from a2a import types
from a2a.client import ClientConfig, ClientFactory
from a2a.client.errors import A2AClientHTTPError, A2AClientJSONRPCError
from pydantic import BaseModel

from relay import Json, relay


async def main(url: str, binding: str) -> None:
    config = ClientConfig(
        httpx_client=httpx.AsyncClient(timeout=None, trust_env=False),
        grpc_channel_factory=grpc.aio.insecure_channel,
        supported_transports=[binding],
    )
    client = await ClientFactory.connect(url, config)

    async def results(method: str, params: Json) -> AsyncIterator[BaseModel]:
        config.streaming = method != "SendMessage"
        match method:
            case "SendMessage" | "SendStreamingMessage":
                request = types.MessageSendParams(**params)
                assert request.configuration is not None
                webhook = request.configuration.push_notification_config
                config.polling = not request.configuration.blocking
                config.push_notification_configs = [webhook] if webhook else []
                async for event in client.send_message(request.message):
                    yield event if isinstance(event, types.Message) else event[1] or event[0]
            case "SubscribeToTask":
                async for task, update in client.resubscribe(types.TaskIdParams(**params)):
                    yield update or task
            case "GetTask":
                yield await client.get_task(types.TaskQueryParams(**params))
            case "CancelTask":
                yield await client.cancel_task(types.TaskIdParams(**params))
            case "CreateTaskPushNotificationConfig":
                yield await client.set_task_callback(types.TaskPushNotificationConfig(**params))
            case "GetTaskPushNotificationConfig":
                query = types.GetTaskPushNotificationConfigParams(**params)
                yield await client.get_task_callback(query)
            case _:
                raise NotImplementedError(method)

    async def call(method: str, params: Json) -> AsyncIterator[Json]:
        async for result in results(method, params):
            yield result.model_dump(mode="json", exclude_none=True)

    await relay(call, name_error)


def name_error(error: Exception) -> str:
    """This version has no typed errors, so an error goes by its binding's code."""
    match error:
        case A2AClientJSONRPCError():
            return str(error.error.code)
        case A2AClientHTTPError():
            return str(error.status_code)
        case grpc.aio.AioRpcError():
            return error.code().name
    return type(error).__name__


asyncio.run(main(*sys.argv[1:]))
