"""The demo agent on a2a-sdk 0.3. Usage: v03_server.py PORT"""

import asyncio

import grpc
import httpx
from a2a.grpc import a2a_pb2_grpc
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.tasks import (
    BasePushNotificationSender,
    InMemoryPushNotificationConfigStore,
    InMemoryTaskStore,
    TaskUpdater,
)
from a2a.types import AgentCard, Part, TaskState, TextPart
from a2a.utils import new_agent_text_message, new_task

import demo


class Demo(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        message = context.message
        assert message is not None
        text = context.get_user_input()
        is_answer = context.current_task is not None
        if not is_answer:
            if text == "ping":
                return await event_queue.enqueue_event(new_agent_text_message("pong"))
            await event_queue.enqueue_event(new_task(message))

        task = updater(context, event_queue)
        async for step in demo.steps(text, is_answer=is_answer):
            match step:
                case demo.State(name):
                    # A final event makes the SDK discard what subscribers have yet to read.
                    await asyncio.sleep(0.05)
                    await task.update_status(TaskState[name.lower()], final=name != "WORKING")
                case demo.Chunk(chunk, append, last):
                    parts = [Part(TextPart(text=chunk))]
                    await task.add_artifact(parts, "result", append=append, last_chunk=last)
                case demo.Echo():
                    await task.add_artifact(message.parts, "result")

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await updater(context, event_queue).cancel()


def updater(context: RequestContext, event_queue: EventQueue) -> TaskUpdater:
    assert context.task_id and context.context_id
    return TaskUpdater(event_queue, context.task_id, context.context_id)


async def main() -> None:
    grpc_server = grpc.aio.server()
    grpc_port = grpc_server.add_insecure_port(f"{demo.HOST}:0")
    interfaces = [
        {"transport": "HTTP+JSON", "url": demo.URL + demo.REST_PATH},
        {"transport": "GRPC", "url": f"{demo.HOST}:{grpc_port}"},
    ]
    card = AgentCard.model_validate(
        demo.CARD | {"url": demo.URL, "additionalInterfaces": interfaces}
    )

    configs = InMemoryPushNotificationConfigStore()
    handler = DefaultRequestHandler(
        Demo(),
        InMemoryTaskStore(),
        push_config_store=configs,
        push_sender=BasePushNotificationSender(httpx.AsyncClient(trust_env=False), configs),
    )
    a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(card, handler), grpc_server)
    await grpc_server.start()
    app = A2AStarletteApplication(card, handler).build()
    app.mount(demo.REST_PATH, A2ARESTFastAPIApplication(card, handler).build())
    await demo.serve(app)


asyncio.run(main())
