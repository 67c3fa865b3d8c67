"""Relays calls through the client of a2a-sdk 1.x. Usage: v1_client.py URL BINDING"""

import asyncio
import sys
from collections.abc import AsyncIterator

import grpc
import httpx
from a2a import types
from a2a.client import ClientConfig, create_client
from google.protobuf.json_format import MessageToDict, ParseDict

from relay import Json, relay

# Each method's name on the client, and its request.
METHODS = {
    "SendMessage": ("send_message", types.SendMessageRequest),
    "SendStreamingMessage": ("send_message", types.SendMessageRequest),
    "GetTask": ("get_task", types.GetTaskRequest),
    "ListTasks": ("list_tasks", types.ListTasksRequest),
    "CancelTask": ("cancel_task", types.CancelTaskRequest),
    "SubscribeToTask": ("subscribe", types.SubscribeToTaskRequest),
    "CreateTaskPushNotificationConfig": (
        "create_task_push_notification_config",
        types.TaskPushNotificationConfig,
    ),
    "GetTaskPushNotificationConfig": (
        "get_task_push_notification_config",
        types.GetTaskPushNotificationConfigRequest,
    ),
    "ListTaskPushNotificationConfigs": (
        "list_task_push_notification_configs",
        types.ListTaskPushNotificationConfigsRequest,
    ),
    "DeleteTaskPushNotificationConfig": (
        "delete_task_push_notification_config",
        types.DeleteTaskPushNotificationConfigRequest,
    ),
}


async def main(url: str, binding: str) -> None:
    config = ClientConfig(
        httpx_client=httpx.AsyncClient(timeout=None, trust_env=False),
        grpc_channel_factory=grpc.aio.insecure_channel,
        supported_protocol_bindings=[binding],
    )
    client = await create_client(url, config)

    async def call(method: str, params: Json) -> AsyncIterator[Json]:
        name, request_type = METHODS[method]
        config.streaming = method != "SendMessage"
        reply = getattr(client, name)(ParseDict(params, request_type()))
        if isinstance(reply, AsyncIterator):
            async for event in reply:
                yield MessageToDict(event)
        else:
            result = await reply
            yield {} if result is None else MessageToDict(result)

    await relay(call, lambda error: type(error).__name__)


asyncio.run(main(*sys.argv[1:]))
