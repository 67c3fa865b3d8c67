// The demo agent's behaviour and hosting, free of any SDK version.

import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import express, { type RequestHandler } from "express";

const HOST = "127.0.0.1";
const PORT = Number(process.argv[2]);
const REST_PATH = "/rest";

export const grpcServer = new Server();
const bind = promisify(grpcServer.bindAsync.bind(grpcServer));
const grpcPort = await bind(`${HOST}:0`, ServerCredentials.createInsecure());

/** Each binding's address. */
export const URLS = {
  JSONRPC: `http://${HOST}:${PORT}`,
  "HTTP+JSON": `http://${HOST}:${PORT}${REST_PATH}`,
  GRPC: `${HOST}:${grpcPort}`,
};

export const CARD = {
  name: "JavaScript demo",
  description: "The demo agent on the official JavaScript SDK.",
  version: "1.0.0",
  capabilities: { streaming: true, pushNotifications: true },
  defaultInputModes: ["*/*"],
  defaultOutputModes: ["*/*"],
  skills: [{ id: "demo", name: "Demo", description: "Echoes.", tags: ["demo"] }],
};

/** Spelled as in 0.3. */
export type State = "working" | "input-required" | "rejected" | "failed" | "canceled" | "completed";

/** What a task can do, in each version's own events. */
export interface Updater {
  state(state: State): void;
  chunk(text: string, append: boolean, lastChunk: boolean): void;
  /** Makes the message's parts the artifact. */
  echo(): void;
}

const running = new Map<string, AbortController>();

/** Runs one turn of a task for a message that starts with `text`. */
export async function run(id: string, text: string, isAnswer: boolean, task: Updater) {
  const controller = new AbortController();
  running.set(id, controller);
  task.state("working");
  try {
    task.state(await work(isAnswer ? [] : text.split(" "), task, controller.signal));
  } catch (error) {
    if (!controller.signal.aborted) throw error;
    task.state("canceled");
  } finally {
    running.delete(id);
  }
}

export async function cancelTask(id: string) {
  running.get(id)?.abort();
}

export function serve(card: RequestHandler, jsonRpc: RequestHandler, rest: RequestHandler) {
  express()
    .use("/.well-known/agent-card.json", card)
    .use(REST_PATH, rest)
    .use("/", jsonRpc)
    .listen(PORT, HOST);
}

async function work(words: string[], task: Updater, signal: AbortSignal): Promise<State> {
  const [first, second] = words.slice(1).map(Number);
  switch (words[0]) {
    case "ask":
      return "input-required";
    case "reject":
      return "rejected";
    case "fail":
      return "failed";
    case "sleep":
      await sleep(first, undefined, { signal });
      task.chunk("done", false, true);
      break;
    case "stream":
      for (let i = 0; i < first; i++) {
        await sleep(second, undefined, { signal });
        task.chunk(`${i} `, i > 0, i === first - 1);
      }
      break;
    default:
      task.echo();
  }
  return "completed";
}
