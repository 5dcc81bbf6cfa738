// The clients that browsers use, over WebSocket.

import assert from "node:assert/strict";
import { EventEmitter, on, once } from "node:events";
import { after, before, test } from "node:test";
import { Client, Versions } from "@stomp/stompjs";
import mqtt from "mqtt";
import rhea from "rhea";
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

async function connectMqtt(context, protocolVersion) {
  const protocolId = protocolVersion === 3 ? "MQIsdp" : "MQTT";
  const client = await mqtt.connectAsync(`${broker.url}/mqtt`, { protocolId, protocolVersion, reconnectPeriod: 0 });
  context.after(() => client.endAsync());
  return client;
}

for (const protocolVersion of [3, 4, 5]) {
  test(`MQTT.js exchanges messages at each QoS in protocol level ${protocolVersion}`, async (context) => {
    const client = await connectMqtt(context, protocolVersion);
    const [topic, next] = [`level/${protocolVersion}`, inbox(client, "message")];
    await client.subscribeAsync(topic, { qos: 2 });
    for (const qos of [0, 1, 2]) {
      await client.publishAsync(topic, BINARY, { qos });
      const [, payload, packet] = await next();
      assert.deepEqual([payload, packet.qos], [BINARY, qos]);
    }
  });
}

// Each peer publishes to and subscribes to the topic `matrix.NAME`. A body is a string or a buffer.
const PEERS = {
  async "stomp.js"(context, name) {
    const [client, destination] = [await connectStomp(context), `/topic/matrix.${name}`];
    return {
      publish(body, headers) {
        const content = Buffer.isBuffer(body) ? { binaryBody: body } : { body, skipContentLengthHeader: true };
        client.publish({ destination, headers, ...content });
      },
      async subscribe() {
        const next = await subscribeStomp(client, destination);
        return async () => {
          const { headers, body, binaryBody } = await next();
          return { body: "content-length" in headers ? Buffer.from(binaryBody) : body, properties: headers };
        };
      },
    };
  },

  async "MQTT.js"(context, name) {
    const [client, topic] = [await connectMqtt(context, 5), `matrix/${name}`];
    return {
      publish(body, userProperties) {
        client.publish(topic, body, { properties: { userProperties, payloadFormatIndicator: !Buffer.isBuffer(body) } });
      },
      async subscribe() {
        const next = inbox(client, "message");
        await client.subscribeAsync(topic);
        return async () => {
          const [, payload, { properties }] = await next();
          return {
            body: properties.payloadFormatIndicator ? `${payload}` : payload,
            properties: properties.userProperties,
          };
        };
      },
    };
  },

  async rhea(context, name) {
    const [container, address] = [rhea.create_container(), `topic://matrix.${name}`];
    const connection_details = container.websocket_connect(WebSocket)(broker.url, ["binary", "AMQPWSB10", "amqp"]);
    const connection = container.connect({ connection_details, reconnect: false });
    context.after(async () => {
      connection.close();
      await once(connection, "connection_close");
    });
    const sender = connection.open_sender(address);
    await once(sender, "sendable");
    return {
      publish(body, application_properties) {
        sender.send({ body: Buffer.isBuffer(body) ? rhea.message.data_section(body) : body, application_properties });
      },
      async subscribe() {
        const receiver = connection.open_receiver(address);
        const next = inbox(receiver, "message");
        await once(receiver, "receiver_open");
        return async () => {
          const [{ message }] = await next();
          return { body: message.body.content ?? message.body, properties: message.application_properties };
        };
      },
    };
  },
};

for (const from of Object.keys(PEERS)) {
  for (const to of Object.keys(PEERS)) {
    test(`${from} reaches ${to}`, async (context) => {
      const name = `${from}-${to}`.replaceAll(".", "");
      const next = await (await PEERS[to](context, name)).subscribe();
      const producer = await PEERS[from](context, name);
      for (const body of ["añ€😀", BINARY, LARGE]) {
        producer.publish(body, { colour: "grün" });
        const received = await next();
        assert.deepEqual([received.body, received.properties.colour], [body, "grün"]);
      }
    });
  }
}
