// A broker, its clients, and a headless Chromium that fails a test on any error or foreign request.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import { REPOSITORY, startBroker } from "../broker.js";

export const FILES = join(REPOSITORY, "crates/admin/console");
const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);

export const launch = () =>
  chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium", args: ["--disable-gpu"] });

/** Waits until `read` gives what is expected. */
export async function eventually(read, expected) {
  for (const end = Date.now() + PATIENCE_MS; ; await sleep(25)) {
    try {
      const found = await read();
      return expected instanceof RegExp ? assert.match(found, expected) : assert.deepEqual(found, expected);
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

/** A STOMP client that never acknowledges. Each call resolves once the broker has confirmed its last frame. */
async function stomp(port, clientId) {
  const socket = connect(port, "127.0.0.1").setEncoding("latin1");
  let [tail, receipts, confirmed] = ["", 0, 0];
  socket.on("error", () => socket.destroy());
  socket.on("data", (text) => {
    for (const [, number] of (tail + text).matchAll(/receipt-id:(\d+)\n/g)) confirmed = Number(number);
    tail = text.slice(-30);
  });
  const encode = ([command, headers, body = ""]) =>
    `${[command, ...Object.entries(headers).map((pair) => pair.join(":"))].join("\n")}\n\n${body}\0`;
  const closed = new Promise((resolve) => socket.on("close", resolve));
  socket.write(encode(["CONNECT", { "accept-version": "1.2", host: "localhost", "client-id": clientId }]));
  await once(socket, "data");
  const frames = async (list) => {
    const [[command, headers, body], receipt] = [list.at(-1), ++receipts];
    socket.write([...list.slice(0, -1), [command, { ...headers, receipt }, body]].map(encode).join(""));
    await eventually(() => confirmed >= receipt, true);
  };
  return { closed, frames, frame: (...frame) => frames([frame]), close: () => socket.destroy() };
}

/** One that may start as a standby has no port for clients, since that would not open. */
export async function startSite(browser, { prepare, httpPort = 0, login, hasClients = true } = {}) {
  const listeners = [`http://127.0.0.1:${httpPort}`, ...(hasClients ? ["auto://127.0.0.1:0"] : [])];
  const broker = await startBroker(listeners, prepare);
  const port = Number(new URL(broker.urls.at(-1)).port);
  const headers = login ? { authorization: `Basic ${btoa(login)}` } : {};
  const call = async (method, path, body) => {
    const response = await fetch(`${broker.url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    return response.json();
  };
  const send = async (queue, message) => {
    const answer = await call("POST", `/queues/-/messages?${new URLSearchParams({ queue })}`, message);
    assert.ok(answer.id, answer.error);
    return answer.id;
  };
  let isStopped = false;
  return {
    ...broker,
    stop: (...how) => {
      isStopped = true;
      return broker.stop(...how);
    },
    port,
    call,
    send,
    texts: async (queue) => (await call("GET", `/queues/${queue}/messages`)).items?.map((it) => it.body.text),
    stomp: async (context, clientId) => {
      const client = await stomp(port, clientId);
      context.after(client.close);
      return client;
    },
    open: (context, route, options) => open(browser, context, broker.url, () => isStopped, route, options),
  };
}

async function open(browser, context, origin, isStopped, route, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, ...options });
  page.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`a script opened ${dialog.type()}`));
  page.on("console", (message) => {
    // Chromium logs each refusal of the API's, which some tests are after. A breach of the policy is logged too.
    // A page outlives its broker by a moment, in which it may still ask for its icon.
    const mayFail = isStopped() || message.location().url.includes("/api/v1/");
    const isRefusal = mayFail && message.text().startsWith("Failed to load");
    if (["error", "warning"].includes(message.type()) && !isRefusal) faults.push(message.text());
  });
  page.on("request", (request) => new URL(request.url()).origin === origin || faults.push(`fetched ${request.url()}`));
  if (process.env.CONSOLE_FROM_DISK) {
    await page.route(`${origin}/console/**`, (route) =>
      route.fulfill({ path: join(FILES, route.request().url().split("/console/")[1]) }),
    );
  }
  context.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(`${origin}/#/${route}`);
  await page.locator("h1").waitFor();

  const dialog = page.getByRole("dialog");
  const exactly = (name) => ({ name, exact: true });
  return {
    page,
    dialog,
    go: (next) => page.evaluate((hash) => location.assign(hash), `#/${next}`),
    press: (name) => page.getByRole("main").getByRole("button", exactly(name)).click(),
    follow: (name) => page.getByRole("main").getByRole("link", exactly(name)).click(),
    sees: (text) => page.getByText(text).first().waitFor(),
    titled: (title) => eventually(() => page.locator("h1").textContent(), title),
    card: (name) => page.getByRole("region", exactly(name)),
    column: (table, at) => page.getByRole("table", exactly(table)).locator(`td:nth-child(${at})`).allTextContents(),
    buttons: () => page.getByRole("main").getByRole("button").allTextContents(),
    /** Fills in the dialog and presses its button. */
    async answer(name, fields = {}) {
      for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label, { exact: true }).fill(value);
      await dialog.getByRole("button", exactly(name)).click();
    },
  };
}
