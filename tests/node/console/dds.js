// The DDS map and its route, with Cyclone DDS participants.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { REPOSITORY } from "../broker.js";
import { eventually, startSite } from "./site.js";

const DOMAIN = "41";

/** Starts a participant with endpoints, each given as its role, topic and policies. */
export function cyclone(context, endpoints) {
  const script = join(REPOSITORY, "tests/python/dds/peers/cyclone.py");
  const stdio = ["pipe", "ignore", "inherit"];
  const peer = spawn(join(REPOSITORY, "target/venv/bin/python"), [script, DOMAIN, "30000"], { stdio });
  context.after(() => peer.kill());
  for (const [id, [role, topic, qos = {}]] of endpoints.entries()) {
    peer.stdin.write(`${JSON.stringify({ do: role, id, topic, type: "Reading", qos })}\n`);
  }
}

export const joinDomain = async () => ["--dds-domain", DOMAIN];

export function dds(shared) {
  test("the map says when DDS is off", async (t) => {
    assert.deepEqual(await shared.site.call("GET", "/dds"), { enabled: false, domains: [] });
    assert.ok((await shared.site.call("GET", "/openapi.json")).paths["/api/v1/dds"]);
    await (await shared.site.open(t, "dds")).sees("DDS is off");
  });

  test("the map gives the reason for each mismatch, within its limits", async (t) => {
    const site = await startSite(shared.browser, { prepare: joinDomain });
    t.after(site.stop);
    const crowd = Array.from({ length: 101 }, () => ["writer", "crowd"]);
    cyclone(t, [
      ["writer", "fine"],
      ["writer", "lossy", { reliable: false }],
      ["writer", "zoned", { partitions: ["north"] }],
      ...crowd,
    ]);
    cyclone(t, [
      ["reader", "fine"],
      ["reader", "lossy", { durable: true }],
      ["reader", "zoned"],
      ["reader", "crowd"],
    ]);
    const topics = async (query = "") => (await site.call("GET", `/dds?${query}`)).domains[0].topics;
    const codes = (topic) => topic.mismatches.flatMap((pair) => pair.reasons.map((reason) => reason.code)).sort();
    await eventually(
      async () =>
        (await topics()).map((it) => [it.name, it.total_writers, it.total_readers, it.unchecked_pairs, codes(it)]),
      [
        ["crowd", 101, 1, 1, []],
        ["fine", 1, 1, 0, []],
        ["jms/brokers", 1, 0, 0, []],
        ["jms/exchange", 1, 1, 0, []],
        ["lossy", 1, 1, 0, ["durability", "reliability"]],
        ["zoned", 1, 1, 0, ["partition"]],
      ],
    );
    assert.deepEqual(
      (await topics("search=O&offset=2&limit=1")).map((it) => it.name),
      ["lossy"],
    );
    assert.equal((await site.call("GET", "/dds?limit=201")).code, "invalid");

    const ui = await site.open(t, "dds");
    assert.match(
      await ui.card("Mismatches").textContent(),
      /Not compared: 1 pair.*Reliability: the writer offers.*Partition: .*north/,
    );
    assert.equal(await ui.page.locator(".wire.bad").count(), 4);
    await ui.page.locator("a.topic", { hasText: "lossy" }).click();
    await eventually(() => ui.column("Writers", 3), ["best effort, volatile"]);
    assert.match((await ui.column("Readers", 1))[0], /Cyclone DDS.*Mismatch/);
  });
}
