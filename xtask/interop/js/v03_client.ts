// Relays calls through the client of @a2a-js/sdk 0.3. Usage: v03_client.js URL BINDING

import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "sdk-0.3/client";
import { GrpcTransportFactory } from "sdk-0.3/client/grpc";
import { relay } from "./relay.js";

const [url, binding] = process.argv.slice(2);
const transports = [
  new JsonRpcTransportFactory(),
  new RestTransportFactory(),
  new GrpcTransportFactory(),
].filter((transport) => transport.protocolName === binding);
const client = await new ClientFactory({ transports }).createFromUrl(url);

await relay(
  {
    SendMessage: (params) => client.sendMessage(params),
    SendStreamingMessage: (params) => client.sendMessageStream(params),
    SubscribeToTask: (params) => client.resubscribeTask(params),
    GetTask: (params) => client.getTask(params),
    CancelTask: (params) => client.cancelTask(params),
    CreateTaskPushNotificationConfig: (params) => client.setTaskPushNotificationConfig(params),
    GetTaskPushNotificationConfig: (params) => client.getTaskPushNotificationConfig(params),
    ListTaskPushNotificationConfigs: (params) => client.listTaskPushNotificationConfig(params),
    DeleteTaskPushNotificationConfig: (params) => client.deleteTaskPushNotificationConfig(params),
  },
  (error) => error.name,
);
