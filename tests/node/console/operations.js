// Every operation, done in the browser and checked through the API.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { eventually, startSite } from "./site.js";
import { prepareBranch } from "./xa.js";

export function operations(shared) {
  test("a queue is created, sent to, paused, resumed, purged and deleted", async (t) => {
    const { site } = shared;
    const ui = await site.open(t, "queues");
    const queue = () => site.call("GET", "/queues/life");
    await ui.press("New queue");
    await ui.answer("Create", { Name: "life.>" });
    await ui.sees("Hint: a name has no comma");
    await ui.answer("Create", { Name: "life" });
    await ui.sees("Nothing is stuck: it is empty.");

    await ui.press("Send a message");
    await ui.answer("Add property");
    await ui.dialog.getByLabel("Type of the property").selectOption("long");
    await ui.dialog.getByText("Headers and timing").click();
    const property = { "Name of the property": "big", "Value of the property": "9007199254740993" };
    await ui.answer("Send", { Body: "first", Priority: "0", "Correlation id": "c-1", ...property });
    await eventually(() => ui.column("Messages", 3), ["first"]);
    const [sent] = (await site.call("GET", "/queues/life/messages")).items;
    assert.deepEqual(sent.properties, { big: { type: "long", value: "9007199254740993" } });
    assert.deepEqual([sent.priority, sent.correlation_id, sent.persistent], [0, "c-1", true]);
    await ui.card("Why is this stuck?").getByText("No consumer", { exact: true }).waitFor();

    await ui.press("Pause");
    await ui.card("Why is this stuck?").getByText("Paused", { exact: true }).waitFor();
    await ui.press("Resume");
    await eventually(async () => (await queue()).paused, false);

    await ui.press("Purge");
    await ui.answer("Cancel");
    assert.equal((await queue()).depth, 1);
    await ui.press("Purge");
    await ui.answer("Purge");
    await ui.sees("Purged 1 message");
    assert.equal((await queue()).depth, 0);
    await ui.press("Delete queue");
    await ui.answer("Delete queue");
    await ui.titled("Queues");
    assert.equal((await queue()).code, "not_found");
  });

  test("messages are copied, moved, sent back and deleted, by tick and by selector", async (t) => {
    const { site } = shared;
    const ids = [];
    for (const n of [0, 1, 2, 3]) ids.push(await site.send("sorting", { text: `m${n}`, properties: { n } }));
    const ui = await site.open(t, "queues/sorting");
    for (const id of [ids[3], ids[1]]) await ui.page.getByLabel(`Select ${id}`).check();
    await ui.sees("2 selected");
    await ui.press("Copy");
    await ui.answer("Copy", { To: "sorting.copies" });
    await ui.page.getByText("All messages", { exact: true }).waitFor();
    await ui.dialog.waitFor({ state: "detached" });
    assert.deepEqual(await site.texts("sorting.copies"), ["m1", "m3"]);

    await ui.page.getByLabel("Selector").fill("n >");
    await ui.press("Browse");
    await ui.sees("Hint: write a JMS selector");
    await ui.page.getByLabel("Selector").fill("n < 3");
    await ui.press("Browse");
    await eventually(() => ui.column("Messages", 3), ["m0", "m1", "m2"]);
    await ui.press("Move");
    await ui.answer("Move", { To: "ActiveMQ.DLQ", "At most": "2" });
    await eventually(() => ui.column("Messages", 3), ["m2"]);
    await ui.press("Delete");
    await ui.answer("Delete");
    await ui.sees("No message matches");
    assert.deepEqual(await site.texts("sorting"), ["m3"]);

    await ui.go("queues/ActiveMQ.DLQ");
    await ui.follow(ids[1]);
    await ui.titled(ids[1]);
    await ui.press("Send back");
    await ui.answer("Send back");
    await ui.titled("ActiveMQ.DLQ");
    assert.deepEqual([await site.texts("sorting"), await site.texts("ActiveMQ.DLQ")], [["m3", "m1"], ["m0"]]);
    await ui.go("jobs?search=sorting");
    await eventually(() => ui.column("jobs", 4), ["Deleted 1 message", "Moved 2 messages", "Copied 2 messages"]);
  });

  test("a held message names its holder, whose connection can be closed", async (t) => {
    const { site } = shared;
    const id = await site.send("held", { text: "work" });
    const client = await site.stomp(t, "hung-worker");
    await client.frame("SUBSCRIBE", { id: 1, destination: "/queue/held", ack: "client" });
    const ui = await site.open(t, "queues/held");
    await eventually(() => ui.column("Consumers", 5), ["1"]);
    await ui.press("Delete queue");
    await ui.answer("Delete queue");
    await ui.sees("Hint: close its consumers first");
    await ui.answer("Cancel");
    await ui.follow(id);
    await ui.titled(id);
    await eventually(() => ui.card("Why is this stuck?").textContent(), /Not yet acknowledged.*hung-worker/);
    await ui.follow("Show the connection");
    await ui.titled("hung-worker");
    await ui.press("Close connection");
    await ui.answer("Close connection");
    await client.closed;
    await ui.titled("Connections");
  });

  test("a topic gets a durable subscription, which keeps a map and bytes", async (t) => {
    const ui = await shared.site.open(t, "topics");
    await ui.press("New topic");
    await ui.answer("Create", { Name: "news" });
    await ui.titled("news");
    await ui.press("New durable subscription");
    await ui.answer("Create", { Name: "archive", "Client id": "library" });
    await ui.titled("archive");
    await ui.follow("news");
    await ui.press("Send a message");
    await ui.dialog.getByLabel("Kind").selectOption("map");
    await ui.answer("Add entry");
    await ui.answer("Send", { "Name of the entry": "a", "Value of the entry": "b" });
    await ui.press("Send a message");
    await ui.dialog.getByLabel("Kind").selectOption("base64");
    await ui.answer("Send", { Body: "AP8=" });
    await ui.follow("archive");
    await eventually(() => ui.column("Messages", 3), ['{"a":"b"}', "2 B, binary"]);
    await ui.press("Delete subscription");
    await ui.answer("Delete subscription");
    await ui.sees("No durable subscriptions");
    await ui.go("topics/news");
    await ui.press("Delete topic");
    await ui.answer("Delete topic");
    await ui.titled("Topics");
    assert.equal((await shared.site.call("GET", "/topics/news")).code, "not_found");
  });

  test("a scheduled message is shown and unscheduled", async (t) => {
    const id = await shared.site.send("later", { text: "tomorrow", delay_ms: 86_400_000 });
    const ui = await shared.site.open(t, "schedules");
    await ui.follow(id);
    await eventually(() => ui.card("Headers").textContent(), /Due.*in (23 h|1 d)/);
    await ui.press("Unschedule");
    await ui.answer("Unschedule");
    await ui.sees("Nothing is scheduled");
  });

  test("prepared branches are committed and rolled back", async (t) => {
    const { site } = shared;
    for (const name of ["keep", "lose"]) await prepareBranch(site.port, name, "xa");
    const ui = await site.open(t, "");
    await ui.follow("2 XA transactions prepared and not yet decided");
    for (const [name, decision] of Object.entries({ keep: "Commit", lose: "Roll back" })) {
      const row = ui.page.getByRole("row").filter({ hasText: Buffer.from(name).toString("hex") });
      await row.getByRole("button", { name: decision }).click();
      await ui.answer(decision);
    }
    await ui.sees("No transactions match");
    assert.deepEqual(await site.texts("xa"), ["keep"]);
  });

  test("a reload names a mistake, and what needs a restart", async (t) => {
    let file;
    const prepare = async (data) => {
      file = join(data, "settings.toml");
      await writeFile(file, "");
      return ["--config", file];
    };
    const site = await startSite(shared.browser, { prepare });
    t.after(site.stop);
    const ui = await site.open(t, "");
    await writeFile(file, "misspelt = 1");
    await ui.press("Reload the configuration");
    await ui.answer("Reload");
    await ui.dialog.getByText("misspelt").waitFor();
    await writeFile(file, 'name = "other"');
    await ui.answer("Reload");
    await ui.sees("These need a restart: name.");
  });

  test("long work shows its progress, and can be stopped", async (t) => {
    await shared.site.send("long", { text: "work" });
    const ui = await shared.site.open(t, "queues/long");
    // No real job is sure to outlast a look at it, so the broker's answers are held at a quarter done.
    const { id, ...job } = await shared.site.call("POST", "/queues/long/copy", { to: "long.copy" });
    const json = { ...job, id, state: "running", total: 4000, scanned: 1000, affected: 1000 };
    await ui.page.route(/\/(copy|jobs\/-)\?/, (route) => {
      if (route.request().method() === "DELETE") json.state = "cancelled";
      setTimeout(() => route.fulfill({ json }), 50);
    });
    await ui.press("Copy");
    await ui.answer("Copy", { To: "long.copy" });
    await ui.sees("1,000 of 4,000 looked at");
    assert.equal(await ui.dialog.getByRole("progressbar").evaluate((bar) => bar.position), 0.25);
    await ui.answer("Stop");
    await ui.sees("Stopped. Copied 1,000 messages");
  });
}
