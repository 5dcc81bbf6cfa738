//! Receiving over HTTP. A message is acknowledged only once its response has been handed to the network.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;
use trunkline_access::Right;
use trunkline_broker::{ConsumerId, Delivery, Event, Outcome, Receipt, Subscribe, members};
use trunkline_message::convert::{scalar_text, write_json};
use trunkline_message::{Address, Body, Value};

use super::rest::Parameters;
use crate::connection::Link;
use crate::messaging::Messenger;
use crate::{ApiError, Call, Code, now_ms};

/// The longest wait for a message, and the default, as in ActiveMQ.
const WAIT_MAX_MS: u64 = 20_000;
/// A topic's consumer that a `clientId` keeps between requests is closed after this long without one.
const KEPT_IDLE_MAX: Duration = Duration::from_secs(30 * 60);
const KEPT_MAX: usize = 10_000;
/// Properties become headers, but none that HTTP or a browser would act on.
const RESERVED_HEADERS: &str = "accept-ranges age allow alt-svc cache-control clear-site-data connection date destination \
    etag expires id keep-alive last-modified link location nel origin-agent-cluster permissions-policy pragma refresh \
    referrer-policy report-to reporting-endpoints retry-after server service-worker-allowed set-cookie set-cookie2 \
    speculation-rules status strict-transport-security te trailer transfer-encoding upgrade vary www-authenticate \
    x-content-type-options x-frame-options x-sendfile";
const RESERVED_HEADER_STARTS: [&str; 5] = ["content-", "access-control-", "cross-origin-", "proxy-", "x-accel-"];
const PROPERTY_HEADERS_MAX: usize = 1000;

/// The user, the client id, the topic and the selector.
type Key = (String, String, Address, Option<String>);

/// One request at a time has it, until its response has left.
type Shared = Arc<tokio::sync::Mutex<Receiver>>;

/// The consumers that are kept between a client's requests, with the time of its last.
#[derive(Default)]
pub(crate) struct Receivers(Mutex<HashMap<Key, (Instant, Shared)>>);

struct Receiver {
    messenger: Messenger,
    consumer: ConsumerId,
}

/// A receiver while a request has it. What it holds when it is dropped goes back.
struct Lent {
    receiver: OwnedMutexGuard<Receiver>,
    receipt: Option<Receipt>,
}

impl Receivers {
    pub fn close(&self, call: &Call, client_id: &str) {
        self.0.lock().retain(|(user, id, ..), _| user != call.principal.name() || id != client_id);
    }

    pub fn close_abandoned(&self) {
        self.0.lock().retain(|_, (used, kept)| used.elapsed() < KEPT_IDLE_MAX && !is_closed(kept));
    }

    /// Unless it is the client's last request, the consumer is kept for the next.
    fn find_or_open(&self, call: &Call, key: Key, is_last: bool) -> Result<Shared, ApiError> {
        let mut kept = self.0.lock();
        let found = kept.remove(&key).map(|(_, found)| found).filter(|found| !is_closed(found));
        if !is_last && kept.len() >= KEPT_MAX {
            let error = ApiError::new(Code::TooMany, format!("{KEPT_MAX} consumers are being kept for client ids"));
            return Err(error.hint("POST with action=unsubscribe and a clientId closes that client's"));
        }
        let shared = found.map_or_else(|| Receiver::open(call, key.2.clone(), key.3.clone()), Ok)?;
        kept.extend((!is_last).then(|| (key, (Instant::now(), shared.clone()))));
        Ok(shared)
    }
}

fn is_closed(shared: &Shared) -> bool {
    shared.try_lock().is_ok_and(|mut receiver| receiver.messenger.must_close())
}

pub(super) async fn receive(
    call: &Call,
    address: Address,
    selector: Option<String>,
    mut parameters: Parameters,
) -> Result<Response, ApiError> {
    members(&address)?.iter().try_for_each(|member| call.require(Right::Read, member))?;
    let wait_ms = parameters.take_number::<i64>("readTimeout")?.and_then(|wait_ms| u64::try_from(wait_ms).ok());
    let deadline = Instant::now() + Duration::from_millis(wait_ms.unwrap_or(WAIT_MAX_MS).min(WAIT_MAX_MS));
    // A queue keeps its messages by itself, and a consumer that stayed would only hold some back.
    let client_id = parameters.take("clientId").filter(|_| address.kind.is_topic());
    let shared = match client_id {
        Some(client_id) => {
            let key = (call.principal.name().to_owned(), client_id, address, selector);
            call.admin.receivers.find_or_open(call, key, parameters.take_flag("oneShot"))?
        }
        None => Receiver::open(call, address, selector)?,
    };
    let mut lent = Lent { receiver: shared.lock_owned().await, receipt: None };
    let taken = lent.receiver.take_one(deadline).await;
    let Some((delivery, queue)) = taken else { return Ok(StatusCode::NO_CONTENT.into_response()) };
    lent.receipt = Some(delivery.receipt);
    let forced = [("xml", "application/xml"), ("json", "application/json")]
        .into_iter()
        .find(|(name, _)| parameters.take_flag(name));
    let (headers, body) = render(&delivery, queue.as_ref(), forced.map(|(_, content_type)| content_type));
    let on_drop = Handover { lent: Some(lent), link: call.link.clone() };
    let body = Full::new(axum::body::Bytes::from(body)).map_frame(move |frame| {
        let _ = &on_drop;
        frame
    });
    Ok((headers, axum::body::Body::new(body)).into_response())
}

impl Receiver {
    fn open(call: &Call, address: Address, selector: Option<String>) -> Result<Shared, ApiError> {
        let mut messenger = Messenger::new(call)?;
        messenger.client.introduce("HTTP", call.link.visitor.address.to_string());
        messenger.client.show_user((!call.principal.is_unchecked()).then(|| call.principal.name()));
        let consumer = messenger.client.subscribe(&Subscribe { selector, ..Subscribe::new(address, 0) })?;
        Ok(Arc::new(Self { messenger, consumer }.into()))
    }

    async fn take_one(&mut self, deadline: Instant) -> Option<(Delivery, Option<Address>)> {
        let Self { messenger, consumer } = self;
        // An earlier request that was given up may have left a delivery on its way.
        if messenger.client.revoke_if_drained(*consumer) {
            messenger.client.grant(*consumer, 1);
        }
        loop {
            match messenger.next_event(deadline).await {
                Some(Event::Deliveries { mut deliveries, queue, .. }) => return deliveries.pop().map(|it| (it, queue)),
                Some(_) => {}
                None if messenger.must_close() || messenger.client.revoke_if_drained(*consumer) => return None,
                // A message is there already, and waits only for a sync.
                None => tokio::time::sleep(Duration::from_millis(1)).await,
            }
        }
    }
}

impl Lent {
    fn settle(&mut self, outcome: &Outcome) {
        let client = &mut self.receiver.messenger.client;
        client.begin_turn(now_ms());
        client.settle(self.receipt.take().as_slice(), outcome);
        client.flush();
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        self.settle(&Outcome::Released { seen: true });
    }
}

/// Goes with a response's body, which is dropped when it has all been buffered or the connection has ended.
struct Handover {
    lent: Option<Lent>,
    link: Arc<Link>,
}

impl Drop for Handover {
    fn drop(&mut self) {
        let Some(mut lent) = self.lent.take() else { return };
        let mut after_flush = self.link.after_flush.lock();
        // Pipelined responses may share a flush.
        let earlier = after_flush.take();
        *after_flush = Some(Box::new(move || {
            earlier.into_iter().for_each(|finish| finish());
            lent.settle(&Outcome::Accepted);
        }));
    }
}

fn render(delivery: &Delivery, queue: Option<&Address>, forced_type: Option<&'static str>) -> (HeaderMap, Vec<u8>) {
    let (message, binary) = (&delivery.message, "application/octet-stream");
    let (content_type, body) = match message.body() {
        Ok(Body::Text(Some(text))) if text.starts_with('<') => ("application/xml;charset=utf-8", text.into_bytes()),
        Ok(Body::Text(text)) => ("text/plain;charset=utf-8", text.unwrap_or_default().into_bytes()),
        Ok(Body::None) => ("text/plain;charset=utf-8", Vec::new()),
        Ok(Body::Bytes(bytes) | Body::Object(bytes)) => (binary, bytes),
        Ok(Body::Map(map)) => ("application/json", write_json(&Value::Map(map)).into_bytes()),
        Ok(Body::Stream(items)) => ("application/json", write_json(&Value::List(items)).into_bytes()),
        Err(_) => (binary, message.bytes().to_vec()),
    };
    let mut headers = HeaderMap::new();
    for (name, value) in
        message.headers().iter().flat_map(|headers| headers.properties.iter()).take(PROPERTY_HEADERS_MAX)
    {
        if let (Ok(name), Some(text)) = (HeaderName::try_from(name), scalar_text(value))
            && !RESERVED_HEADERS.split(' ').any(|reserved| name == reserved)
            && !RESERVED_HEADER_STARTS.iter().any(|start| name.as_str().starts_with(start))
        {
            headers.insert(name, header_value(&text));
        }
    }
    headers.insert("destination", header_value(&delivery.destinations(queue).0.to_string()));
    headers.insert("id", header_value(&message.id()));
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(forced_type.unwrap_or(content_type)));
    // XML can hold a page, which must get neither scripts nor the broker's origin.
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("default-src 'none'; sandbox"));
    (headers, body)
}

fn header_value(text: &str) -> HeaderValue {
    HeaderValue::from_bytes(text.replace(char::is_control, " ").as_bytes()).expect("it has no control character")
}
