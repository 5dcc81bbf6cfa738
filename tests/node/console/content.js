// What is shown of names and messages, however odd or many.

import assert from "node:assert/strict";
import { readdir, stat } from "node:fs/promises";
import { test } from "node:test";
import { eventually, FILES, startSite } from "./site.js";

const MARKUP = `<img src=x onerror=alert(1)></td><script>alert(2)</script>`;
const OVERRIDE = "\u202e";

export function content(shared) {
  test("the binary serves every file of the console, under the policy", async () => {
    const names = (await readdir(FILES, { recursive: true })).filter((name) => /\.(js|css|svg)$/.test(name));
    assert.ok(names.includes("main.js"));
    for (const name of names) {
      const response = await fetch(`${shared.site.url}/console/${name}`);
      assert.equal(response.status, 200, `${name} is not listed in console.rs`);
      assert.match(response.headers.get("content-security-policy"), /default-src 'none'/);
    }
  });

  test("hostile text stays text", async (t) => {
    const name = `odd/../<b x="'&%2F#?${OVERRIDE}gnp`;
    const hostile = MARKUP + OVERRIDE;
    const properties = { [hostile]: hostile };
    const id = await shared.site.send(name, { text: hostile, correlation_id: hostile, properties });
    const ui = await shared.site.open(t, "queues?search=odd/");
    const staysText = async (times) => {
      await eventually(async () => (await ui.page.textContent("body")).split(`${MARKUP}U+202E`).length - 1, times);
      assert.equal(await ui.page.locator("body :is(script, img[onerror], b[x])").count(), 0);
      assert.ok(!((await ui.page.textContent("body")) + (await ui.page.title())).includes(OVERRIDE));
    };
    await ui.follow(name.replace(OVERRIDE, "U+202E"));
    await staysText(1);
    await ui.page.getByLabel("Selector").fill(`JMSCorrelationID = '${hostile}'`);
    await ui.press("Browse");
    await ui.sees("All that match");
    await ui.press("Delete");
    await staysText(2);
    await ui.answer("Cancel");
    await ui.follow(id);
    await staysText(4);

    await shared.site.send("..", { text: "dots" });
    await ui.go("queues/..");
    await eventually(() => ui.column("Messages", 3), ["dots"]);
  });

  test("a body shows as exact JSON, text and hex, and downloads whole", async (t) => {
    const text = '{"id":18446744073709551615,"a":[1.10,{}],"a":"x\\"{,"}';
    const id = await shared.site.send("bodies", { text });
    const ui = await shared.site.open(t, `queues/bodies/messages/${id}`);
    const shown = () => ui.page.locator("pre").textContent();
    assert.equal(
      await shown(),
      '{\n  "id": 18446744073709551615,\n  "a": [\n    1.10,\n    {}\n  ],\n  "a": "x\\"{,"\n}',
    );
    await ui.follow("Text");
    await eventually(shown, text);
    await ui.follow("Hex");
    await eventually(shown, /^00000000 {2}7b 22 69 64 22 3a 31 38 {2}34 34 36 37 34 34 30 37 {2}\{"id":1844674407\n/);
    await shared.site.call("POST", "/queues/bodies/purge");
    await ui.sees("This message has left");

    const large = await shared.site.send("bodies", { base64: Buffer.alloc(1_100_000, 0xff).toString("base64") });
    await ui.go(`queues/bodies/messages/${large}`);
    await ui.sees("Only the start is shown");
    const [download] = await Promise.all([ui.page.waitForEvent("download"), ui.press("Download")]);
    assert.equal((await stat(await download.path())).size, 1_100_000);
  });

  test("10,000 queues and a deep queue are searched, sorted and paged by the broker", async (t) => {
    const site = await startSite(shared.browser);
    t.after(site.stop);
    const client = await site.stomp(t, "filler");
    const name = (n) => `q${String(n).padStart(4, "0")}`;
    const sends = (length, queue) =>
      Array.from({ length }, (_, n) => ["SEND", { destination: `/queue/${queue(n)}`, n: n + 1 }, `m${n + 1}`]);
    await client.frames([...sends(10_000, name), ...sends(60_000, () => "q7777")]);

    const ui = await site.open(t, "queues");
    const first = async () => (await ui.page.locator("td.lead a").allTextContents())[0];
    await ui.sees("1–50 of 10,000");
    assert.equal((await ui.column("queues", 1)).length, 50);
    await ui.follow("Last");
    await eventually(first, "q9950");
    await ui.follow("Depth");
    await eventually(first, "q7777");
    await ui.page.getByLabel("Search queues").fill("Q123");
    await ui.sees("1–10 of 10");
    await ui.page.reload();
    await eventually(first, "q1230");

    await ui.go("queues/q7777");
    const top = async () => (await ui.column("Messages", 3))[0];
    await ui.page.getByLabel("From position").fill("55001");
    await ui.press("Browse");
    await eventually(top, "m55000");
    await ui.follow("Next");
    await eventually(top, "m55025");
    await ui.follow("Previous");
    await eventually(top, "m55000");
    // Beyond what one request reads.
    await ui.go("queues/q7777?selector=n%3D'59999'");
    await eventually(() => ui.column("Messages", 3), ["m59999"]);
  });
}
