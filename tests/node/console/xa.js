// Leaves a prepared XA branch behind. Only OpenWire has XA, so this writes its loose encoding, version 6.

import { once } from "node:events";
import { connect } from "node:net";

const [BEGIN, PREPARE, END] = [0, 1, 7];

const number = (size, value) => Buffer.from(value.toString(16).padStart(2 * size, "0"), "hex");
const join = (...parts) => Buffer.concat(parts.flat().map((part) => (Buffer.isBuffer(part) ? part : number(1, part))));
const sized = (size, bytes) => join(number(size, bytes.length), bytes);
const text = (value) => join(1, sized(2, Buffer.from(value)));
const bytes = (value) => join(1, sized(4, Buffer.from(value)));
const object = (type, ...fields) => join(1, type, ...fields);
const zeros = (size) => Buffer.alloc(size);
const command = (type, ...fields) => sized(4, join(type, number(4, 1), 0, ...fields));

/** The branch sends one text message to the queue. */
export async function prepareBranch(port, globalId, queue) {
  const name = `ID:${globalId}`;
  const connection = object(120, text(name));
  const producer = object(123, text(name), number(8, 1), number(8, 1));
  const xid = object(112, number(4, 1), bytes(globalId), bytes("b"));
  const transact = (operation) => command(7, connection, xid, operation);
  const message = [
    [producer, object(100, text(queue)), xid, 0, object(110, producer, number(8, 1), zeros(8))],
    // No original transaction, group or correlation id; persistent; no expiry; priority 4; no reply-to, time or type.
    [zeros(7), 1, zeros(8), 4, zeros(10)],
    [bytes(sized(4, Buffer.from(globalId))), zeros(37)],
  ];
  const socket = connect(port, "127.0.0.1").resume();
  socket.end(
    join(
      sized(4, join(1, Buffer.from("ActiveMQ"), number(4, 6), bytes(zeros(4)))),
      command(3, connection, text(globalId), zeros(8)),
      command(4, object(121, text(name), number(8, 1))),
      command(6, producer, zeros(7)),
      transact(BEGIN),
      command(28, ...message),
      transact(END),
      transact(PREPARE),
    ),
  );
  await once(socket, "close");
}
