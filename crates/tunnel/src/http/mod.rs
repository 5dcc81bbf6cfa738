//! OpenWire over HTTP. A client names itself in the header `clientID`. It opens its tunnel with HEAD, sends each
//! command with POST, and polls for each of the broker's with GET.

mod body;
pub(crate) mod gzip;
mod tunnel;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Weak};
use std::time::Duration;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::JoinSet;

use self::tunnel::{Side, Tunnel};
use crate::{Host, Visitor, pipe, xstream};

/// A socket with no request for so long is closed. Its client opens another when it needs one.
const IDLE_MAX: Duration = Duration::from_secs(120);
const HEAD_BYTES_MAX: usize = 64 << 10;
const CLIENT_ID_BYTES_MAX: usize = 1024;

type Response = hyper::Response<Full<Bytes>>;

struct Refusal(StatusCode, String);

impl Refusal {
    fn bad(reason: impl Into<String>) -> Self {
        Self(StatusCode::BAD_REQUEST, reason.into())
    }

    fn gone() -> Self {
        Self(StatusCode::NOT_FOUND, "this client's connection has ended, or was never opened".into())
    }

    /// The Java client's exception shows the headers, and not the body.
    fn into_response(self) -> Response {
        let Self(status, reason) = self;
        let line = reason.replace(|character| !matches!(character, ' '..='~'), "?");
        let mut response = Response::new(format!("{reason}\n").into());
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        headers.extend(HeaderValue::try_from(line).map(|line| (header::HeaderName::from_static("refusal"), line)));
        response
    }
}

/// The clients of one listener.
pub struct Tunnels {
    host: Box<dyn Host>,
    open: Mutex<HashMap<Box<[u8]>, Arc<Tunnel>>>,
    tasks: Mutex<JoinSet<()>>,
}

impl Tunnels {
    pub fn new(host: Box<dyn Host>) -> Arc<Self> {
        Arc::new(Self { host, open: Mutex::default(), tasks: Mutex::default() })
    }

    /// Answers the requests of one socket. They may be several clients', if it comes from a proxy.
    pub async fn serve(self: Arc<Self>, stream: impl AsyncRead + AsyncWrite + Unpin + Send, visitor: Visitor) {
        let last_polled = Mutex::new(Weak::new());
        let service = service_fn(|request| async {
            *last_polled.lock() = Weak::new();
            let mut response = self.respond(request, &visitor, &last_polled).await.unwrap_or_else(|refusal| {
                tracing::debug!(peer = %visitor.address, reason = refusal.1, "a request was refused");
                refusal.into_response()
            });
            response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
            response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
            Ok::<_, Infallible>(response)
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(IDLE_MAX).max_buf_size(HEAD_BYTES_MAX);
        builder.max_header_size(HEAD_BYTES_MAX).title_case_headers(true);
        let Err(error) = builder.serve_connection(TokioIo::new(stream), service).await else { return };
        if error.is_parse() {
            tracing::warn!(peer = %visitor.address, reason = %error, "connection refused, as it does not speak HTTP");
        }
        // The client would poll again as if nothing had happened, and acknowledge past a message that it never got.
        if let Some(tunnel) = last_polled.lock().upgrade().filter(|_| !error.is_timeout()) {
            tunnel.end("a socket broke while it carried a command to the client");
        }
    }

    /// Drops every client, and returns once their sessions have ended.
    pub async fn close(&self) {
        let mut tasks = std::mem::take(&mut *self.tasks.lock());
        tasks.shutdown().await;
        self.open.lock().clear();
    }

    async fn respond(
        self: &Arc<Self>,
        request: Request<Incoming>,
        visitor: &Visitor,
        last_polled: &Mutex<Weak<Tunnel>>,
    ) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        if head.headers.contains_key(header::ORIGIN) {
            return Err(Refusal(
                StatusCode::FORBIDDEN,
                "this port does not serve web pages; they can use WebSocket".into(),
            ));
        }
        let mut response = Response::default();
        let side = match head.method {
            Method::OPTIONS => {
                // The client looks for this very spelling, so every name is written with capitals.
                response.headers_mut().insert("accepts-encoding", HeaderValue::from_static("gzip"));
                return Ok(response);
            }
            Method::HEAD => return self.admit(client_id(&head.headers)?, visitor).map(|it| it.marked(response)),
            Method::GET => Side::Polling,
            Method::POST => Side::Posting,
            _ => return Err(Refusal(StatusCode::METHOD_NOT_ALLOWED, "use HEAD, GET, POST or OPTIONS".into())),
        };
        let tunnel = self.open.lock().get(client_id(&head.headers)?).cloned().ok_or_else(Refusal::gone)?;
        if !tunnel.recognises(visitor, side, &head.headers) {
            tracing::warn!(peer = %visitor.address, "a request was refused, as it has another client's clientID");
            return Err(Refusal(StatusCode::FORBIDDEN, "this clientID is another client's".into()));
        }
        if side == Side::Posting {
            return tunnel.post(&head.headers, body, &self.host.access()).await.map(|()| tunnel.marked(response));
        }
        let frame = tunnel.poll().await?;
        *last_polled.lock() = Arc::downgrade(&tunnel);
        body::answer(frame, &head.headers, tunnel.terms.options.exceptions).await.inspect_err(|it| tunnel.end(&it.1))
    }

    fn admit(self: &Arc<Self>, client_id: &[u8], visitor: &Visitor) -> Result<Arc<Tunnel>, Refusal> {
        if !self.host.is_active() {
            return Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, "this node is a standby".into()));
        }
        let (terms, mut open) = (self.host.terms(), self.open.lock());
        if open.contains_key(client_id) {
            return Err(Refusal::bad("a client with this clientID is connected"));
        } else if open.len() >= terms.clients_max {
            tracing::warn!(peer = %visitor.address, "refusing a client, as maximumConnections is reached");
            return Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, "maximumConnections is reached".into()));
        }
        let (pipe, session) = pipe::open(&*self.host, visitor.clone(), xstream::VERSION);
        let tunnel = Arc::new(Tunnel::new(pipe, visitor.clone(), terms));
        open.insert(client_id.into(), tunnel.clone());
        let (tunnels, watched, client_id) = (Arc::downgrade(self), tunnel.clone(), Box::<[u8]>::from(client_id));
        let watch = async move {
            watched.last().await;
            tunnels.upgrade().map(|tunnels| tunnels.open.lock().remove(&client_id));
        };
        let mut tasks = self.tasks.lock();
        while tasks.try_join_next().is_some() {}
        tasks.spawn(async { tokio::join!(session, watch).0 });
        Ok(tunnel)
    }
}

fn client_id(headers: &HeaderMap) -> Result<&[u8], Refusal> {
    match headers.get("clientid").map(HeaderValue::as_bytes) {
        Some(id) if id.len() <= CLIENT_ID_BYTES_MAX => Ok(id),
        Some(_) => Err(Refusal::bad(format!("the clientID has over {CLIENT_ID_BYTES_MAX} bytes"))),
        None => Err(Refusal::bad("the header clientID is missing; this port serves only OpenWire over HTTP")),
    }
}
