//! A blocking client of the management API.

use std::error::Error;
use std::io::{self, Read};
use std::time::Duration;

use http_body_util::{BodyExt, Full};
use hyper::body::{Buf, Bytes, Incoming};
use hyper::{Method, Request, Response, header};
use hyper_util::rt::TokioIo;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use trunkline_trust::TlsConnector;
use trunkline_trust::rustls::pki_types::ServerName;

use super::server::{Place, Server};
use super::suggest;
use super::table::text;
use crate::failure::Failure;
use crate::terminal::escaped;

/// Room for the largest message as JSON. Another server's endless answer is cut off here.
const ANSWER_BYTES_MAX: u64 = 2 << 30;
const ITEMS_PER_PAGE: usize = 10_000;

pub struct Api {
    pub runtime: Runtime,
    pub place: Place,
    tls: Option<TlsConnector>,
    authorization: Option<String>,
    timeout: Duration,
}

/// A response's body.
pub struct Download<'a> {
    api: &'a Api,
    body: Incoming,
    unread: Bytes,
}

/// The path of a thing with any name.
pub fn at(collection: &str, name: &str) -> String {
    format!("{collection}/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

/// Leaves out the parameters that have no value.
pub fn with_query(path: &str, parameters: &[(&str, Option<String>)]) -> String {
    let pair = |(name, value): &(&str, Option<String>)| {
        Some(format!("{name}={}", utf8_percent_encode(value.as_ref()?, NON_ALPHANUMERIC)))
    };
    format!("{path}?{}", parameters.iter().filter_map(pair).collect::<Vec<_>>().join("&"))
}

impl Api {
    pub fn new(server: &Server) -> Result<Self, Failure> {
        let place = server.place()?;
        let tls = place.is_tls.then(|| server.connector()).transpose()?;
        let runtime = crate::options::runtime(1)?;
        Ok(Self { runtime, place, tls, authorization: server.authorization()?, timeout: server.timeout })
    }

    pub fn get(&self, path: &str) -> Result<Value, Failure> {
        self.call(Method::GET, path, &Value::Null)
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Value, Failure> {
        self.call(Method::POST, path, body)
    }

    pub fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value, Failure> {
        let answer = self.download(method, path, body)?.json()?;
        answer.is_object().then_some(answer).ok_or_else(|| self.stranger("its answer is not the API's"))
    }

    /// All pages of a list, or its first `limit` items.
    pub fn list(
        &self,
        path: &str,
        query: &[(&str, Option<String>)],
        limit: Option<usize>,
    ) -> Result<Vec<Value>, Failure> {
        let (mut items, limit, mut seen) = (Vec::new(), limit.unwrap_or(usize::MAX), std::collections::HashSet::new());
        let mut offset = Some(0);
        while let Some(from) = offset.filter(|_| items.len() < limit) {
            let count = (limit - items.len()).min(ITEMS_PER_PAGE);
            let paging = [("offset", Some(from.to_string())), ("limit", Some(count.to_string()))];
            let mut page = self.get(&with_query(path, &[query, &paging].concat()))?;
            let Value::Array(found) = page["items"].take() else { return Err(self.stranger("its answer is no list")) };
            // The list may shift between two pages.
            let identity = |item: &Value| ["id", "name", "temporary"].map(|field| text(&item[field]));
            items.extend(found.into_iter().filter(|item| seen.insert(identity(item))));
            offset = page["next_offset"].as_u64().filter(|next| *next > from);
        }
        Ok(items)
    }

    pub fn download(&self, method: Method, path: &str, body: &Value) -> Result<Download<'_>, Failure> {
        let Place { host, port, prefix, .. } = &self.place;
        let mut request = Request::builder().method(method).uri(format!("{prefix}/api/v1{path}"));
        request =
            request.header(header::HOST, format!("{host}:{port}")).header(header::CONTENT_TYPE, "application/json");
        request =
            self.authorization.iter().fold(request, |request, value| request.header(header::AUTHORIZATION, value));
        let request = request.body(Full::from(if body.is_null() { String::new() } else { body.to_string() }));
        let request = request.map_err(|error| Failure::new(format!("cannot make the request: {error}")))?;
        let silent = || {
            Failure::new(format!("{} does not answer", self.place)).hint("check --url, or allow longer with --timeout")
        };
        let (head, body) = self.patiently(self.send(request)).ok_or_else(silent)??.into_parts();
        let download = Download { api: self, body, unread: Bytes::new() };
        if head.status.is_success() {
            return Ok(download);
        }
        let problem = download.json()?;
        let (Some(code), Some(cause)) = (problem["code"].as_str(), problem["error"].as_str()) else {
            return Err(self.stranger(&format!("it answers {}", head.status)));
        };
        let (cause, own_hint) = match code {
            "unauthenticated" if self.authorization.is_none() => {
                ("the broker needs a login".into(), Some("give --user and TRUNKLINE_PASSWORD, or --token".into()))
            }
            "unauthenticated" => {
                (format!("the login is refused: {cause}"), Some("check --user and --password, or --token".into()))
            }
            "not_found" => (cause.to_owned(), suggest::for_missing(self, path)),
            // A mistake in the configuration is shown on several lines.
            "invalid" if path == "/reload" => {
                let lines: Vec<_> = cause.lines().map(escaped).collect();
                return Err(Failure::new(lines.join("\n")).context("the old configuration stays in force"));
            }
            _ => (cause.to_owned(), None),
        };
        Err(failure(&cause, own_hint.as_deref().or(problem["hint"].as_str())))
    }

    fn patiently<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.runtime.block_on(async { tokio::time::timeout(self.timeout, work).await.ok() })
    }

    async fn send(&self, request: Request<Full<Bytes>>) -> Result<Response<Incoming>, Failure> {
        let (place, host) = (&self.place, self.place.bare_host());
        let socket = TcpStream::connect((host, place.port)).await.map_err(|error| {
            Failure::new(format!("cannot connect to {place}: {error}"))
                .hint("start a broker with `trunkline serve`, or give the address of its management API with --url")
        })?;
        let _ = socket.set_nodelay(true);
        let response = match &self.tls {
            None => exchange(socket, request).await,
            Some(tls) => {
                let refused = |error: &dyn Error| {
                    Failure::new(format!("cannot set up TLS with {place}: {error}"))
                        .hint("give the authority's certificate with --ca, and in --url a name that the broker's has")
                };
                let name = ServerName::try_from(host.to_owned()).map_err(|error| refused(&error))?;
                exchange(tls.connect(name, socket).await.map_err(|error| refused(&error))?, request).await
            }
        };
        response.map_err(|error| self.stranger(&causes(&error)))
    }

    fn stranger(&self, cause: &str) -> Failure {
        Failure::new(format!("cannot use {}: {cause}", self.place)).hint(
            "check that --url names the management API, usually on port 8161, and whether that needs https or \
             --client-certificate",
        )
    }
}

/// The broker's own words, which may quote anybody's.
pub fn failure(cause: &str, hint: Option<&str>) -> Failure {
    hint.map(escaped).into_iter().fold(Failure::new(escaped(cause)), Failure::hint)
}

fn causes(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source())
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    request: Request<Full<Bytes>>,
) -> hyper::Result<Response<Incoming>> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    sender.send_request(request).await
}

impl Download<'_> {
    /// Null if it is not JSON.
    fn json(self) -> Result<Value, Failure> {
        let (api, mut bytes) = (self.api, Vec::new());
        let read = self.take(ANSWER_BYTES_MAX + 1).read_to_end(&mut bytes);
        read.map_err(|error| Failure::new(format!("the answer of {} broke off: {error}", api.place)))?;
        if bytes.len() as u64 > ANSWER_BYTES_MAX {
            return Err(Failure::new(format!(
                "the answer of {} is above the limit of {} GB",
                api.place,
                ANSWER_BYTES_MAX >> 30
            )));
        }
        Ok(serde_json::from_slice(&bytes).unwrap_or_default())
    }
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            let Some(frame) = self.api.patiently(self.body.frame()).ok_or(io::ErrorKind::TimedOut)? else { break };
            self.unread = frame.map_err(|error| io::Error::other(causes(&error)))?.into_data().unwrap_or_default();
        }
        let bytes = self.unread.len().min(buffer.len());
        self.unread.copy_to_slice(&mut buffer[..bytes]);
        Ok(bytes)
    }
}
