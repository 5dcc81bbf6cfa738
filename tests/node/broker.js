// Starts the broker under test.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
export const PROGRAM = resolve(REPOSITORY, process.env.TRUNKLINE_BIN ?? "target/debug/trunkline");

/**
 * Resolves to the URLs of its listeners, the first also as `url`, and a function that stops it.
 * `prepare` may put files into the data directory, and returns more flags.
 */
export async function startBroker(listeners = ["ws://127.0.0.1:0"], prepare = async () => []) {
  const data = await mkdtemp(join(tmpdir(), "trunkline-node-"));
  const flags = ["--data", data, ...listeners.flatMap((uri) => ["--listen", uri]), ...(await prepare(data))];
  const child = spawn(PROGRAM, ["serve", ...flags], { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill();
    await exited;
    await rm(data, { recursive: true, force: true });
  };
  const urls = [];
  for await (const line of createInterface(child.stdout)) {
    const [, address] = line.split(" is listening on ");
    if (address) urls.push(`${listeners[urls.length].split(":")[0]}://${address}`);
    if (urls.length === listeners.length) return { url: urls[0], urls, stop };
  }
  await stop();
  throw new Error(`${PROGRAM} did not start`);
}
