//! The bodies of requests and answers: XML, perhaps compressed.

use std::sync::Arc;

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{HeaderMap, StatusCode};
use trunkline_access::{Access, Share, Stalled};

use super::gzip::{self, Fault};
use super::{Refusal, Response};
use crate::xstream::{self, Exceptions};

/// More than this is converted on another thread, so that other connections do not wait for it.
const INLINE_BYTES_MAX: usize = 64 << 10;
/// How far gzip can inflate.
const INFLATION_MAX: usize = 1032;

async fn convert<T: Send + 'static>(
    size_bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Refusal> {
    if size_bytes <= INLINE_BYTES_MAX {
        return Ok(work());
    }
    tokio::task::spawn_blocking(work).await.map_err(|_| Refusal::gone())
}

/// The frame that a POST holds.
pub(super) async fn command(
    headers: &HeaderMap,
    mut body: Incoming,
    frame_bytes_max: usize,
    access: &Arc<Access>,
) -> Result<Vec<u8>, Refusal> {
    // Base64 adds a third, and the properties are there twice.
    let xml_bytes_max = frame_bytes_max + frame_bytes_max / 2;
    let too_large = move || Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("a command has over {xml_bytes_max} bytes"));
    if body.size_hint().lower() > xml_bytes_max as u64 {
        return Err(too_large());
    }
    let (mut bytes, mut share) = (Vec::new(), Share::default());
    let stalled = |cause: Stalled| Refusal::bad(cause.to_string());
    while let Some(piece) = share.read(access, bytes.len(), body.frame()).await.map_err(stalled)? {
        let piece = piece.map_err(|error| Refusal::bad(format!("a command did not arrive whole: {error}")))?;
        bytes.extend_from_slice(piece.data_ref().map_or(&[][..], |data| &data[..]));
        if bytes.len() > xml_bytes_max {
            return Err(too_large());
        }
    }
    let says =
        |name, value: &str| headers.get(name).is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(value.as_bytes()));
    let is_compressed = says(header::CONTENT_TYPE, "application/x-gzip") || says(header::CONTENT_ENCODING, "gzip");
    let work_bytes = bytes.len().saturating_mul(if is_compressed { INFLATION_MAX } else { 1 });
    let read = move || {
        if is_compressed {
            bytes = gzip::inflate(&bytes, xml_bytes_max).map_err(|fault| match fault {
                Fault::TooLarge => too_large(),
                Fault::Damaged => Refusal::bad("a command is not gzip, or is damaged"),
            })?;
        }
        let xml = str::from_utf8(&bytes).map_err(|_| Refusal::bad("a command is not UTF-8"))?;
        xstream::to_frame(xml, frame_bytes_max).map_err(|cause| Refusal::bad(format!("a command is refused: {cause}")))
    };
    convert(work_bytes, read).await?
}

/// The answer to a poll: the size of the XML, and the XML.
pub(super) async fn answer(frame: Vec<u8>, asked: &HeaderMap, exceptions: Exceptions) -> Result<Response, Refusal> {
    // Its library makes every Java client say `gzip,deflate`. One with `useCompression` says just this.
    let compresses = asked.get_all(header::ACCEPT_ENCODING).iter().any(|it| it == "gzip");
    let size_bytes = frame.len();
    let write = move || {
        let plain =
            xstream::to_xml(&frame, exceptions).map(|xml| [&(xml.len() as u32).to_be_bytes(), xml.as_bytes()].concat());
        plain.map(|plain| if compresses { gzip::compress(&plain) } else { plain })
    };
    let bytes = convert(size_bytes, write).await?;
    let bytes =
        bytes.map_err(|error| Refusal(StatusCode::INTERNAL_SERVER_ERROR, format!("a command has no XML: {error}")))?;
    let mut response = Response::new(bytes.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/octet-stream"));
    if compresses {
        response.headers_mut().insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    Ok(response)
}
