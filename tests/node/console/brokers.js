// The pages of the network and of the cluster, with real brokers behind them.

import assert from "node:assert/strict";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { startBroker } from "../broker.js";
import { eventually, startSite } from "./site.js";

const ODD_NAME = "<img src=x onerror=alert(1)>";

/** With CONSOLE_PICTURES, a directory, each page is also photographed. */
const photograph = (ui, name) =>
  process.env.CONSOLE_PICTURES && ui.page.screenshot({ path: join(process.env.CONSOLE_PICTURES, `${name}.png`) });

async function neighbour(context, name, port) {
  const flags = ["--name", name, "--network", `static:(tcp://127.0.0.1:${port})?duplex=true`];
  const broker = await startBroker(["auto://127.0.0.1:0"], async () => flags);
  context.after(broker.stop);
  return { ...broker, port: new URL(broker.url).port };
}

export function brokers(shared) {
  test("a broker that is alone says so", async (t) => {
    const ui = await shared.site.open(t, "network");
    await ui.sees("No other broker is linked");
    await ui.go("cluster");
    await ui.sees("This broker is not replicated");
  });

  test("the network's map follows its brokers, and says why a link is down", async (t) => {
    const prepare = async (data) => {
      const file = `${data}.toml`;
      await writeFile(file, '[[bridge_queue]]\nqueue = "orders"\nuri = "amqp://127.0.0.1:1"\n');
      t.after(() => rm(file));
      return ["--name", "hub", "--config", file, "--network", "static:(tcp://127.0.0.1:1)"];
    };
    const site = await startSite(shared.browser, { prepare });
    t.after(site.stop);
    const [east] = await Promise.all([neighbour(t, "east", site.port), neighbour(t, ODD_NAME, site.port)]);
    const far = await neighbour(t, "far", east.port);

    const ui = await site.open(t, "network");
    await eventually(() => ui.column("Trunklines", 1), ["hub", ODD_NAME, "east", "far"]);
    await eventually(() => ui.column("Trunklines", 3), ["0", "1", "1", "2"]);
    assert.equal(await ui.page.locator(".broker").count(), 5);
    assert.equal(await ui.page.locator(".wire").count(), 4);
    await eventually(() => ui.card("Needs attention").textContent(), /link to tcp.*refused.*bridge of orders.*refused/);
    await far.stop();
    await eventually(() => ui.page.locator(".wire.bad").count(), 2);
    await photograph(ui, "network");
  });

  test("the cluster's page shows roles and lag, on a standby too", async (t) => {
    const hosts = ["127.0.8.1", "127.0.8.2", "127.0.8.3"];
    const start = (host) =>
      startSite(shared.browser, {
        prepare: async () => ["--bind", host, "--cluster", hosts.join(",")],
        hasClients: false,
      });
    const sites = await Promise.all(hosts.map(start));
    for (const site of sites) t.after(site.stop);
    const leader = async () => (await sites[0].call("GET", "/cluster")).leader ?? "";
    await eventually(leader, /^127/);
    const leading = hosts.indexOf((await leader()).split(":")[0]);
    const [standby, other] = sites.filter((_, at) => at !== leading);

    const ui = await standby.open(t, "cluster");
    const roles = async () => (await ui.column("Nodes", 2)).sort();
    await eventually(roles, ["Follower", "Follower", "Leader"]);
    await ui.sees("It goes on serving if 1 node of 3 fails.");
    await other.stop();
    await eventually(async () => Boolean(await sites[leading].send("orders", { text: "x", persistent: true })), true);
    await eventually(roles, ["Follower", "Leader", "Unreachable"]);
    await eventually(async () => (await ui.column("Nodes", 4)).some((lag) => Number(lag) > 0), true);
    await ui.sees("It stops serving if one more node fails.");
    await photograph(ui, "cluster");
  });
}
