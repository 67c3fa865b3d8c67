// The line protocol between the checks and a client; see `xtask/src/interop/client.rs`.

import { createInterface } from "node:readline";

/** By method: a call that gives one result or a stream of them. */
export type Methods = Record<string, (params: any) => Promise<unknown> | AsyncIterable<unknown>>;

/** Answers each call on standard input until it closes. */
export async function relay(methods: Methods, nameError: (error: Error) => string) {
  for await (const line of createInterface({ input: process.stdin })) {
    const { method, params } = JSON.parse(line);
    try {
      const reply = methods[method](params);
      const results = [];
      for await (const result of reply instanceof Promise ? [reply] : reply) {
        results.push(result ?? {});
      }
      console.log(JSON.stringify({ results }));
    } catch (error) {
      if (!(error instanceof Error)) throw error;
      console.log(JSON.stringify({ error: nameError(error), message: error.message }));
    }
  }
}
