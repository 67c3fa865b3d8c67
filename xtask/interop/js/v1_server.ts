// The demo agent on @a2a-js/sdk 1.x. Usage: v1_server.js PORT

import { randomUUID } from "node:crypto";
import * as a2a from "sdk-1.0";
import * as server from "sdk-1.0/server";
import * as http from "sdk-1.0/server/express";
import * as grpc from "sdk-1.0/server/grpc";
import * as demo from "./demo.js";

const { AgentEvent } = server;

async function execute(context: server.RequestContext, bus: server.ExecutionEventBus) {
  const { taskId, contextId, userMessage, task } = context;
  const content = userMessage.parts[0].content;
  const text = content?.$case === "text" ? content.value : "";
  if (!task && text === "ping") {
    const parts = [{ text: "pong" }];
    const reply = { messageId: randomUUID(), contextId, role: "ROLE_AGENT", parts };
    return bus.publish(AgentEvent.message(a2a.Message.fromJSON(reply)));
  }

  const submitted = a2a.Task.fromJSON({ id: taskId, contextId, status: status("submitted") });
  bus.publish(AgentEvent.task(task ?? { ...submitted, history: [userMessage] }));
  const artifact = (parts: unknown[], append: boolean, lastChunk: boolean) => {
    const event = { taskId, contextId, artifact: { artifactId: "result", parts }, append, lastChunk };
    bus.publish(AgentEvent.artifactUpdate(a2a.TaskArtifactUpdateEvent.fromJSON(event)));
  };
  await demo.run(taskId, text, task !== undefined, {
    state(state) {
      const event = { taskId, contextId, status: status(state) };
      bus.publish(AgentEvent.statusUpdate(a2a.TaskStatusUpdateEvent.fromJSON(event)));
    },
    chunk: (text, append, lastChunk) => artifact([{ text }], append, lastChunk),
    echo: () => artifact(userMessage.parts.map(a2a.Part.toJSON), false, true),
  });
}

function status(state: string) {
  const name = state.toUpperCase().replace("-", "_");
  return { state: `TASK_STATE_${name}`, timestamp: new Date().toISOString() };
}

const supportedInterfaces = Object.entries(demo.URLS).map(([protocolBinding, url]) => ({
  url,
  protocolBinding,
  protocolVersion: "1.0",
}));
const requestHandler = new server.DefaultRequestHandler(
  a2a.AgentCard.fromJSON({ ...demo.CARD, supportedInterfaces }),
  new server.InMemoryTaskStore(),
  { execute, cancelTask: demo.cancelTask },
);

demo.grpcServer.addService(
  grpc.A2AService,
  grpc.grpcService({ requestHandler, userBuilder: grpc.UserBuilder.noAuthentication }),
);
const options = { requestHandler, userBuilder: http.UserBuilder.noAuthentication };
demo.serve(
  http.agentCardHandler({ agentCardProvider: requestHandler }),
  http.jsonRpcHandler(options),
  http.restHandler(options),
);
