//! The HTTP request that opens a WebSocket (RFC 6455, section 4.2).

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use tokio::io::AsyncWriteExt;
use trunkline_sessions::Wire;

use super::origin::{self, Origin};
use crate::protocols::Protocol;
use crate::transport::replay::Replay;
use crate::transport::{Stream, detect, violation};

/// Room for a browser's cookies. A request beyond either limit is answered with status 431.
const REQUEST_BYTES_MAX: usize = 32 << 10;
const HEADERS_MAX: usize = 128;
const KEY_SUFFIX: &str = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
const BAD_REQUEST: &str = "400 Bad Request";

struct Acceptance {
    request_bytes: usize,
    response: String,
    wire: Option<Wire>,
}

/// The HTTP status, and the reason in words.
struct Refusal(&'static str, String);

/// Gives the protocol that was agreed, unless the client named none.
pub(crate) async fn handshake<S: Stream>(
    stream: &mut Replay<S>,
    protocols: &[&Protocol],
    allowed_origins: &[Origin],
) -> io::Result<Option<Wire>> {
    loop {
        match answer(stream.unread(), protocols, allowed_origins) {
            Ok(None) => stream.look_further().await?,
            Ok(Some(Acceptance { request_bytes, response, wire })) => {
                stream.skip(request_bytes);
                stream.write_all(response.as_bytes()).await?;
                return stream.flush().await.map(|()| wire);
            }
            Err(Refusal(status, reason)) => {
                let response = format!(
                    "HTTP/1.1 {status}\r\nConnection: close\r\nSec-WebSocket-Version: 13\r\n\
                     Content-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\n\
                     Content-Length: {}\r\n\r\n{reason}\n",
                    reason.len() + 1
                );
                stream.write_all(response.as_bytes()).await?;
                stream.shutdown().await?;
                return Err(violation(reason));
            }
        }
    }
}

/// Gives `None` until the request is whole.
fn answer(input: &[u8], protocols: &[&Protocol], allowed_origins: &[Origin]) -> Result<Option<Acceptance>, Refusal> {
    let mut headers = [httparse::EMPTY_HEADER; HEADERS_MAX];
    let mut request = httparse::Request::new(&mut headers);
    let request_bytes = match request.parse(&input[..input.len().min(REQUEST_BYTES_MAX)]) {
        Ok(httparse::Status::Complete(request_bytes)) => request_bytes,
        Ok(httparse::Status::Partial) if input.len() < REQUEST_BYTES_MAX => return Ok(None),
        Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
            let reason = format!("the request has over {REQUEST_BYTES_MAX} bytes or {HEADERS_MAX} headers");
            return Err(Refusal("431 Request Header Fields Too Large", reason));
        }
        Err(_) => return Err(Refusal(BAD_REQUEST, detect::unexpected(input, "a WebSocket request").to_string())),
    };
    // A repeated header is one list.
    let header = |name: &str| {
        let found = request.headers.iter().filter(|header| header.name.eq_ignore_ascii_case(name));
        found.map(|header| String::from_utf8_lossy(header.value)).collect::<Vec<_>>().join(",")
    };
    let is_upgrade = request.method == Some("GET") && find_token(&header("upgrade"), "websocket").is_some();
    if !is_upgrade || header("sec-websocket-version") != "13" {
        return Err(Refusal("426 Upgrade Required", "this port serves only WebSocket, in version 13".into()));
    }
    let key = header("sec-websocket-key");
    if key.is_empty() {
        return Err(Refusal(BAD_REQUEST, "the request has no Sec-WebSocket-Key".into()));
    }
    let origin = header("origin");
    if !origin.is_empty() && !origin::is_allowed(&origin, &header("host"), allowed_origins) {
        let reason = format!("the origin {origin:?} is not among the allowed_origins under [websocket]");
        return Err(Refusal("403 Forbidden", reason));
    }
    let offered = header("sec-websocket-protocol");
    let chosen = choose_subprotocol(&offered, protocols)?;
    let proof = STANDARD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, (key + KEY_SUFFIX).as_bytes()));
    let subprotocol = chosen.map(|(_, name)| format!("Sec-WebSocket-Protocol: {name}\r\n")).unwrap_or_default();
    let response = format!(
        "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
         Sec-WebSocket-Accept: {proof}\r\n{subprotocol}\r\n"
    );
    Ok(Some(Acceptance { request_bytes, response, wire: chosen.map(|(wire, _)| wire) }))
}

fn choose_subprotocol<'a>(offered: &'a str, protocols: &[&Protocol]) -> Result<Option<(Wire, &'a str)>, Refusal> {
    let known = protocols.iter().flat_map(|protocol| protocol.subprotocols.iter().map(|name| (protocol.wire, *name)));
    let chosen = known.clone().find_map(|(wire, name)| Some((wire, find_token(offered, name)?)));
    if chosen.is_none() && !offered.is_empty() {
        let known: Vec<_> = known.map(|(_, name)| name).collect();
        return Err(Refusal(BAD_REQUEST, format!("no subprotocol in {offered:?} is among {}", known.join(", "))));
    }
    Ok(chosen)
}

/// Gives the token as the client spelt it, which is how it must be sent back.
fn find_token<'a>(list: &'a str, wanted: &str) -> Option<&'a str> {
    list.split(',').map(str::trim).find(|token| token.eq_ignore_ascii_case(wanted))
}
