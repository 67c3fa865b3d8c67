// Relays calls through the client of @a2a-js/sdk 1.x. Usage: v1_client.js URL BINDING

import * as a2a from "sdk-1.0";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "sdk-1.0/client";
import { GrpcTransportFactory } from "sdk-1.0/client/grpc";
import { relay } from "./relay.js";

const [url, binding] = process.argv.slice(2);
const transports = [
  new JsonRpcTransportFactory(),
  new RestTransportFactory(),
  new GrpcTransportFactory(),
].filter((transport) => transport.protocolName === binding);
const client = await new ClientFactory({ transports }).createFromUrl(url);

async function* events(stream: AsyncIterable<a2a.StreamResponse>) {
  for await (const event of stream) yield a2a.StreamResponse.toJSON(event);
}

await relay(
  {
    async SendMessage(params) {
      const result = await client.sendMessage(a2a.SendMessageRequest.fromJSON(params));
      return "messageId" in result
        ? { message: a2a.Message.toJSON(result) }
        : { task: a2a.Task.toJSON(result) };
    },
    SendStreamingMessage: (params) =>
      events(client.sendMessageStream(a2a.SendMessageRequest.fromJSON(params))),
    SubscribeToTask: (params) =>
      events(client.resubscribeTask(a2a.SubscribeToTaskRequest.fromJSON(params))),
    GetTask: (params) => client.getTask(a2a.GetTaskRequest.fromJSON(params)).then(a2a.Task.toJSON),
    ListTasks: (params) =>
      client.listTasks(a2a.ListTasksRequest.fromJSON(params)).then(a2a.ListTasksResponse.toJSON),
    CancelTask: (params) =>
      client.cancelTask(a2a.CancelTaskRequest.fromJSON(params)).then(a2a.Task.toJSON),
    CreateTaskPushNotificationConfig: (params) =>
      client
        .createTaskPushNotificationConfig(a2a.TaskPushNotificationConfig.fromJSON(params))
        .then(a2a.TaskPushNotificationConfig.toJSON),
    GetTaskPushNotificationConfig: (params) =>
      client
        .getTaskPushNotificationConfig(a2a.GetTaskPushNotificationConfigRequest.fromJSON(params))
        .then(a2a.TaskPushNotificationConfig.toJSON),
    ListTaskPushNotificationConfigs: (params) =>
      client
        .listTaskPushNotificationConfig(a2a.ListTaskPushNotificationConfigsRequest.fromJSON(params))
        .then(a2a.ListTaskPushNotificationConfigsResponse.toJSON),
    DeleteTaskPushNotificationConfig: (params) =>
      client.deleteTaskPushNotificationConfig(
        a2a.DeleteTaskPushNotificationConfigRequest.fromJSON(params),
      ),
  },
  (error) => error.name,
);
