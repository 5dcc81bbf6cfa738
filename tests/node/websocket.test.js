// The clients that browsers use, over WebSocket.

import assert from "node:assert/strict";
import { EventEmitter, on } from "node:events";
import { after, before, test } from "node:test";
import { Client, Versions } from "@stomp/stompjs";
import WebSocket from "ws";
import { startBroker } from "./broker.js";

const BINARY = Buffer.from([0, 0xff, 10, 10, 0, 0x80]);
const LARGE = "€uro ".repeat(100_000);

let broker;
before(async () => {
  broker = await startBroker();
});
after(() => broker.stop());

/** Returns a function that resolves to the arguments of the emitter's next event of that name. */
function inbox(emitter, event) {
  const events = on(emitter, event);
  return async () => (await events.next()).value;
}

async function connectStomp(context, settings = {}) {
  const versions = settings.stompVersions ?? Versions.default;
  const webSocketFactory = () => new WebSocket(broker.url, versions.protocolVersions());
  const client = new Client({ webSocketFactory, reconnectDelay: 0, ...settings });
  context.after(() => client.deactivate());
  await new Promise((resolve, reject) => {
    Object.assign(client, { onConnect: resolve, onStompError: reject, onWebSocketError: reject });
    client.activate();
  });
  return client;
}

async function subscribeStomp(client, destination, headers = {}) {
  const messages = new EventEmitter();
  const next = inbox(messages, "message");
  const subscribed = new Promise((resolve) => client.watchForReceipt(destination, resolve));
  client.subscribe(destination, (message) => messages.emit("message", message), { ...headers, receipt: destination });
  await subscribed;
  return async () => (await next())[0];
}

for (const version of Versions.default.versions) {
  test(`stomp.js exchanges text and bytes in STOMP ${version}`, async (context) => {
    const client = await connectStomp(context, { stompVersions: new Versions([version]) });
    assert.equal(client.webSocket.protocol, `v${version.replace(".", "")}.stomp`);
    const destination = `/queue/version-${version}`;
    const next = await subscribeStomp(client, destination, { ack: "client" });
    client.publish({ destination, body: "añ€😀", headers: { colour: "grün" }, skipContentLengthHeader: true });
    client.publish({ destination, binaryBody: BINARY });
    const text = await next();
    assert.deepEqual([text.body, text.headers.colour], ["añ€😀", "grün"]);
    assert.deepEqual(Buffer.from((await next()).binaryBody), BINARY);
  });
}

test("stomp.js may cut a large frame into many messages", async (context) => {
  const client = await connectStomp(context, { splitLargeFrames: true });
  const next = await subscribeStomp(client, "/topic/large");
  client.publish({ destination: "/topic/large", body: LARGE });
  assert.ok((await next()).body === LARGE);
});
