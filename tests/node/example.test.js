// The demonstration in examples/, started as its README says.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { REPOSITORY } from "./broker.js";
import { eventually, launch } from "./console/site.js";

test("vehicles move on the page, JMS hears of the fast ones, and Ctrl-C stops it all", async (context) => {
  // In a process group of its own, as under a terminal.
  const run = spawn(join(REPOSITORY, "examples/vehicles/run"), {
    detached: true,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(run, "exit");
  context.after(() => run.kill());
  let output = "";
  run.stdout.on("data", (text) => {
    output += text;
  });
  const browser = await launch();
  context.after(() => browser.close());

  await eventually(() => output, /Open http/);
  const [address] = output.match(/(?<=Open )\S+/);
  const page = await browser.newPage();
  const requested = [];
  page.on("request", (request) => requested.push(new URL(request.url()).origin));
  await page.goto(address);
  const markers = page.locator("#markers g");
  await eventually(() => markers.count(), 6);
  const place = () => markers.first().getAttribute("style");
  const before = await place();
  await eventually(async () => (await place()) !== before, true);
  assert.deepEqual([...new Set(requested)], [new URL(address).origin]);

  await eventually(() => output, /taxi 1 is doing \d+ km\/h/);
  for (const [, speed] of output.matchAll(/doing (\d+) km/g)) assert.ok(speed > 50, output);
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  process.kill(-run.pid, "SIGINT");
  assert.deepEqual(await exited, [0, null]);
  assert.throws(() => process.kill(-run.pid, 0), { code: "ESRCH" });
  await eventually(() => markers.count(), 0);
});
