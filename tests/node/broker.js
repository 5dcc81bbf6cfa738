// Starts the broker under test on a free port.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
const PROGRAM = resolve(REPOSITORY, process.env.TRUNKLINE_BIN ?? "target/debug/trunkline");

/** Resolves to the URL of its WebSocket listener, and a function that stops it. */
export async function startBroker() {
  const data = await mkdtemp(join(tmpdir(), "trunkline-node-"));
  const flags = ["--data", data, "--listen", "ws://127.0.0.1:0"];
  const child = spawn(PROGRAM, ["serve", ...flags], { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill();
    await exited;
    await rm(data, { recursive: true });
  };
  for await (const line of createInterface(child.stdout)) {
    const [, address] = line.split(" is listening on ");
    if (address) return { url: `ws://${address}`, stop };
  }
  await stop();
  throw new Error(`${PROGRAM} did not start`);
}
