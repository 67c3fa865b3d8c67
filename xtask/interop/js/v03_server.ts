// The demo agent on @a2a-js/sdk 0.3. Usage: v03_server.js PORT

import { randomUUID } from "node:crypto";
import type { Part } from "sdk-0.3";
import * as server from "sdk-0.3/server";
import * as http from "sdk-0.3/server/express";
import * as grpc from "sdk-0.3/server/grpc";
import * as demo from "./demo.js";

async function execute(context: server.RequestContext, bus: server.ExecutionEventBus) {
  const { taskId, contextId, userMessage, task } = context;
  const first = userMessage.parts[0];
  const text = first.kind === "text" ? first.text : "";
  if (!task && text === "ping") {
    const parts: Part[] = [{ kind: "text", text: "pong" }];
    bus.publish({ kind: "message", messageId: randomUUID(), contextId, role: "agent", parts });
    return bus.finished();
  }

  if (!task) {
    const history = [userMessage];
    bus.publish({ kind: "task", id: taskId, contextId, status: { state: "submitted" }, history });
  }
  const artifact = (parts: Part[], append: boolean, lastChunk: boolean) => {
    const artifact = { artifactId: "result", parts };
    bus.publish({ kind: "artifact-update", taskId, contextId, artifact, append, lastChunk });
  };
  await demo.run(taskId, text, task !== undefined, {
    state(state) {
      const status = { state, timestamp: new Date().toISOString() };
      bus.publish({ kind: "status-update", taskId, contextId, status, final: state !== "working" });
    },
    chunk: (text, append, lastChunk) => artifact([{ kind: "text", text }], append, lastChunk),
    echo: () => artifact(userMessage.parts, false, true),
  });
  bus.finished();
}

const requestHandler = new server.DefaultRequestHandler(
  {
    ...demo.CARD,
    protocolVersion: "0.3.0",
    url: demo.URLS.JSONRPC,
    additionalInterfaces: Object.entries(demo.URLS).map(([transport, url]) => ({ transport, url })),
  },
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
