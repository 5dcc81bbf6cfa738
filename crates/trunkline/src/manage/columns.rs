//! What is shown of each kind of thing.

use serde_json::Value;

use super::table::Cell::{Flags, Made, Number, Size, Text, Time};
use super::table::{Column, number, text};

const STATE: Column = ("state", Flags(&["paused", "full", "dead_letter_queue", "temporary"]));
const DEPTH: Column = ("depth", Number("depth"));
const SIZE: Column = ("size", Size("bytes"));
const IN_FLIGHT: Column = ("in-flight", Number("in_flight"));
const CONSUMER_COUNT: Column = ("consumers", Number("consumers"));
const ENQUEUED: Column = ("enqueued", Number("enqueued"));
const DEQUEUED: Column = ("dequeued", Number("dequeued"));
const ID: Column = ("id", Text("id"));
const NAME: Column = ("name", Text("name"));
const CLIENT: Column = ("client", Text("client_id"));
const USER: Column = ("user", Text("user"));
const SELECTOR: Column = ("selector", Text("selector"));
const DESTINATION: Column = ("destination", Text("destination"));
const BODY: Column = ("body", Made(preview));

pub const QUEUES: &[Column] = &[NAME, DEPTH, SIZE, IN_FLIGHT, CONSUMER_COUNT, ENQUEUED, DEQUEUED, STATE];
pub const TOPICS: &[Column] =
    &[NAME, ("subscriptions", Number("subscriptions")), CONSUMER_COUNT, DEPTH, SIZE, ENQUEUED, DEQUEUED, STATE];
pub const SUBSCRIPTIONS: &[Column] = &[
    ID,
    CLIENT,
    NAME,
    ("topic", Text("topic")),
    DEPTH,
    CONSUMER_COUNT,
    ("state", Flags(&["durable", "shared", "active", "paused"])),
    SELECTOR,
];
/// Shown for one queue, topic or subscription, after what its list has.
pub const MORE_COUNTS: &[Column] = &[
    ("producers", Number("producers")),
    ("blocked producers", Number("blocked_producers")),
    ("dispatched", Number("dispatched")),
    ("expired", Number("expired")),
    ("rejected", Number("rejected")),
    ("dropped", Number("dropped")),
    ("memory", Size("memory_bytes")),
    ("first message came", Time("head_received_ms")),
];
pub const CONSUMERS: &[Column] = &[
    ("connection", Text("connection/id")),
    ("client", Text("connection/client_id")),
    ("address", Text("connection/address")),
    DESTINATION,
    ("prefetch", Number("prefetch")),
    ("unacknowledged", Number("unacknowledged")),
    ("since", Time("unacknowledged_since_ms")),
    ("kind", Flags(&["browser", "exclusive", "retroactive"])),
    SELECTOR,
];
pub const PRODUCERS: &[Column] = &[ID, DESTINATION];
pub const CONNECTIONS: &[Column] = &[
    ID,
    ("protocol", Text("protocol")),
    ("address", Text("address")),
    USER,
    CLIENT,
    CONSUMER_COUNT,
    ("sent", Number("sent")),
    ("delivered", Number("delivered")),
    ("since", Time("connected_ms")),
];
pub const MESSAGES: &[Column] = &[
    ID,
    ("state", Text("state")),
    ("received", Time("received_ms")),
    ("priority", Number("priority")),
    ("deliveries", Number("deliveries")),
    ("size", Size("body/size_bytes")),
    BODY,
];
pub const SCHEDULES: &[Column] = &[ID, ("due", Time("due_ms")), DESTINATION, ("size", Size("body/size_bytes")), BODY];
pub const MESSAGE: &[Column] = &[
    ID,
    ("state", Text("state")),
    DESTINATION,
    ("came from", Text("original_destination")),
    ("persistent", Text("persistent")),
    ("priority", Number("priority")),
    ("deliveries", Number("deliveries")),
    ("sent", Time("timestamp_ms")),
    ("received", Time("received_ms")),
    ("expires", Time("expires_ms")),
    ("due", Time("due_ms")),
    ("correlation id", Text("correlation_id")),
    ("reply to", Text("reply_to")),
    ("type", Text("type")),
    ("user", Text("user_id")),
    ("group", Text("group_id")),
    ("body type", Text("body/type")),
    ("body size", Size("body/size_bytes")),
    ("unreadable", Text("unreadable")),
];
pub const PROPERTIES: &[Column] = &[NAME, ("type", Text("type")), ("value", Text("value"))];
pub const TRANSACTIONS: &[Column] = &[
    ID,
    ("state", Made(|it| if it["prepared"] == true { "prepared" } else { "open" }.into())),
    CLIENT,
    USER,
    ("started", Time("started_ms")),
    ("sends", Number("sends")),
    ("acknowledgements", Number("acknowledgements")),
    ("destinations", Text("destinations")),
];
pub const JOBS: &[Column] = &[
    ID,
    ("action", Text("action")),
    ("source", Text("source")),
    ("to", Text("to")),
    ("state", Text("state")),
    ("affected", Number("affected")),
    ("scanned", Number("scanned")),
    ("total", Number("total")),
    USER,
    ("started", Time("started_ms")),
];

fn preview(message: &Value) -> String {
    let body = &message["body"];
    match &body["text"] {
        Value::Null if number(&body["size_bytes"]) > 0 => format!("({})", text(&body["type"])),
        start => text(start) + if body["truncated"] == true { "..." } else { "" },
    }
}
