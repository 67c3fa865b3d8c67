"""The demo agent on a2a-sdk 1.x. Usage: v1_server.py PORT"""

import asyncio

import grpc
import httpx
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import (
    BasePushNotificationSender,
    InMemoryPushNotificationConfigStore,
    InMemoryTaskStore,
    TaskUpdater,
)
from a2a.types import AgentCard, Part, TaskState, a2a_pb2_grpc
from google.protobuf.json_format import ParseDict
from starlette.applications import Starlette

import demo


class Demo(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        message = context.message
        assert message is not None
        text = message.parts[0].text
        is_answer = context.current_task is not None
        if not is_answer:
            if text == "ping":
                return await event_queue.enqueue_event(new_text_message("pong"))
            await event_queue.enqueue_event(new_task_from_user_message(message))

        task = updater(context, event_queue)
        async for step in demo.steps(text, is_answer=is_answer):
            match step:
                case demo.State(name):
                    await task.update_status(getattr(TaskState, f"TASK_STATE_{name}"))
                case demo.Chunk(chunk, append, last):
                    parts = [Part(text=chunk)]
                    await task.add_artifact(parts, "result", append=append, last_chunk=last)
                case demo.Echo():
                    await task.add_artifact(list(message.parts), "result")

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await updater(context, event_queue).cancel()


def updater(context: RequestContext, event_queue: EventQueue) -> TaskUpdater:
    assert context.task_id and context.context_id
    return TaskUpdater(event_queue, context.task_id, context.context_id)


async def main() -> None:
    grpc_server = grpc.aio.server()
    grpc_port = grpc_server.add_insecure_port(f"{demo.HOST}:0")
    card = ParseDict(demo.CARD, AgentCard())
    for binding, url in [
        ("JSONRPC", demo.URL),
        ("HTTP+JSON", demo.URL + demo.REST_PATH),
        ("GRPC", f"{demo.HOST}:{grpc_port}"),
    ]:
        card.supported_interfaces.add(url=url, protocol_binding=binding, protocol_version="1.0")

    configs = InMemoryPushNotificationConfigStore()
    handler = DefaultRequestHandler(
        Demo(),
        InMemoryTaskStore(),
        card,
        push_config_store=configs,
        push_sender=BasePushNotificationSender(httpx.AsyncClient(trust_env=False), configs),
    )
    a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), grpc_server)
    await grpc_server.start()
    routes = [
        *create_agent_card_routes(card),
        *create_jsonrpc_routes(handler, "/"),
        *create_rest_routes(handler, path_prefix=demo.REST_PATH),
    ]
    await demo.serve(Starlette(routes=routes))


asyncio.run(main())
