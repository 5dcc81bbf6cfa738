// The keyboard, themes, narrow windows, roles, and a broker that goes away.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { eventually, startSite } from "./site.js";

const SECURITY = `
[security]
user = [
  { name = "root", password = "secret", groups = ["admins"] },
  { name = "vera", password = "secret", groups = ["viewers"] },
  { name = "app", password = "secret" },
]
rule = [{ match = "own", read = ["user:app"], write = ["user:app"] }]
`;

export function use(shared) {
  test("the keyboard alone finds a queue and purges it, and a refresh keeps the focus", async (t) => {
    const { site } = shared;
    await site.send("keys", { text: "one" });
    const ui = await site.open(t, "queues");
    const { keyboard } = ui.page;
    const focused = () => ui.page.evaluate(() => document.activeElement.textContent);
    const tabTo = async (text) => {
      for (let presses = 0; (await focused()) !== text; presses++) {
        assert.ok(presses < 40, `${text} is not in the tab order`);
        await keyboard.press("Tab");
      }
      assert.equal(await ui.page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle), "solid");
    };
    await keyboard.press("/");
    await keyboard.type("keys");
    await ui.sees("1–1 of 1");
    await tabTo("keys");
    await site.send("a.keys", { text: "a row above" });
    await ui.sees("1–2 of 2");
    await keyboard.press("Enter");
    await ui.titled("keys");

    await tabTo("Purge");
    await keyboard.press("Enter");
    assert.equal(await focused(), "Cancel");
    await keyboard.press("Escape");
    await eventually(focused, "Purge");
    await keyboard.press("Enter");
    await tabTo("Purge");
    await keyboard.press("Enter");
    await eventually(() => site.texts("keys"), []);
  });

  test("the theme follows the system until one is chosen", async (t) => {
    const { page } = await shared.site.open(t, "jobs", { colorScheme: "dark" });
    const isDark = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
    assert.equal(await isDark(), true);
    await page.getByRole("button", { name: "Light theme" }).click();
    await page.reload();
    await eventually(isDark, false);
  });

  test("each page fits a phone, and names its controls", async (t) => {
    const name = "narrow".repeat(20);
    const id = await shared.site.send(name, { text: "wide".repeat(200) });
    const ui = await shared.site.open(t, "", { viewport: { width: 375, height: 700 } });
    const lists = ["Queues", "Topics", "Subscriptions", "Schedules", "Connections", "Transactions", "DDS", "Jobs"];
    const pages = lists.map((title) => [title.toLowerCase(), title]);
    pages.push(
      [`queues/${name}`, name],
      [`queues/${name}/messages/${id}`, id],
      ["nowhere", "Not found"],
      ["", "Overview"],
    );
    for (const [route, title] of pages) {
      await ui.go(route);
      await ui.titled(title);
      assert.ok(await ui.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), title);
      const unnamed = /- (button|link|checkbox|searchbox|spinbutton|img|table)(:|$| \[)/m;
      assert.doesNotMatch(await ui.page.locator("body").ariaSnapshot(), unnamed);
    }
  });

  test("the overview is live, shows a lost broker, and recovers", async (t) => {
    const first = await startSite(shared.browser);
    t.after(first.stop);
    const ui = await first.open(t, "");
    await first.send("live", { text: "one" });
    await eventually(() => ui.card("Depth").locator(".legend").textContent(), "All1In flight0");
    assert.match(await ui.card("Depth").locator(".line").last().getAttribute("d"), /1000,75h0$/);
    await first.stop();
    await ui.sees("The broker does not answer.");
    const second = await startSite(shared.browser, { httpPort: new URL(first.url).port });
    t.after(second.stop);
    await ui.sees("No messages are waiting");
    assert.equal(await ui.page.textContent("#banner"), "");
  });

  test("nobody sees a button that they may not use", async (t) => {
    const prepare = async (data) => {
      await writeFile(join(data, "settings.toml"), SECURITY);
      return ["--config", join(data, "settings.toml")];
    };
    const site = await startSite(shared.browser, { prepare, login: "root:secret" });
    t.after(site.stop);
    for (const queue of ["own", "other"]) await site.send(queue, { text: "private" });
    const as = (username, route) => site.open(t, route, { httpCredentials: { username, password: "secret" } });

    const viewer = await as("vera", "queues");
    assert.deepEqual(await viewer.buttons(), []);
    await viewer.follow("own");
    await viewer.sees("You do not have the right to read these messages.");
    assert.deepEqual(await viewer.buttons(), []);

    const client = await as("app", "");
    await eventually(() => client.page.locator("td.lead a").allTextContents(), ["own"]);
    assert.deepEqual(await client.page.locator("#sidebar a").allTextContents(), [
      "Queues",
      "Topics",
      "Schedules",
      "Jobs",
    ]);
    await client.follow("own");
    await eventually(client.buttons, ["Send a message", "Move", "Copy", "Browse", "Refresh"]);
    await client.go("dds");
    await client.sees("is not a viewer");
  });
}
