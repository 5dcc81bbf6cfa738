//! `/api/message`: ActiveMQ's way to send and receive with plain HTTP.

use axum::extract::Request;
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::{percent_decode, percent_decode_str};
use trunkline_message::{Address, AddressKind, Body, Headers};

use super::{MESSAGE, receiving};
use crate::call::read_body;
use crate::messaging::{self, Draft};
use crate::{ApiError, Call, Code};

/// The servlet's default, which is one above that of JMS.
const PRIORITY_DEFAULT: u8 = 5;
const PARAMETERS_MAX: usize = 1000;
/// What a form may take besides its message.
const FORM_SLACK_BYTES: usize = 1 << 20;

/// Those of the query, and then those of a form.
pub(super) struct Parameters(Vec<(String, String)>);

impl Parameters {
    /// Removes a parameter, and returns its first value.
    pub fn take(&mut self, name: &str) -> Option<String> {
        self.0.extract_if(.., |(known, _)| known == name).map(|(_, value)| value).reduce(|first, _| first)
    }

    pub fn take_number<T: std::str::FromStr>(&mut self, name: &str) -> Result<Option<T>, ApiError> {
        let parse =
            |text: String| text.trim().parse().map_err(|_| ApiError::invalid(format!("{name} cannot be {text:?}")));
        self.take(name).map(parse).transpose()
    }

    pub fn take_flag(&mut self, name: &str) -> bool {
        self.take(name).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    fn add(&mut self, encoded: &[u8], is_latin: bool) -> Result<(), ApiError> {
        let decode = |part: Option<&[u8]>| {
            let spaced: Vec<u8> =
                part.unwrap_or_default().iter().map(|byte| if *byte == b'+' { b' ' } else { *byte }).collect();
            let bytes: Vec<u8> = percent_decode(&spaced).collect();
            if is_latin { from_latin(&bytes) } else { String::from_utf8_lossy(&bytes).into_owned() }
        };
        for pair in encoded.split(|byte| *byte == b'&').filter(|pair| !pair.is_empty()).take(PARAMETERS_MAX + 1) {
            let mut parts = pair.splitn(2, |byte| *byte == b'=');
            self.0.push((decode(parts.next()), decode(parts.next())));
        }
        let too_many = || ApiError::new(Code::TooLarge, format!("there are more than {PARAMETERS_MAX} parameters"));
        (self.0.len() <= PARAMETERS_MAX).then_some(()).ok_or_else(too_many)
    }
}

pub(super) async fn serve(call: Call, request: Request) -> Result<Response, ApiError> {
    let result = answer(&call, request).await;
    result.inspect_err(|error| {
        if error.code == Code::Forbidden {
            call.audit("access", Some(error));
        }
    })
}

async fn answer(call: &Call, request: Request) -> Result<Response, ApiError> {
    let (head, body) = request.into_parts();
    let mut parameters = Parameters(Vec::new());
    parameters.add(head.uri.query().unwrap_or_default().as_bytes(), false)?;
    let path = &head.uri.path()[MESSAGE.len()..];
    if matches!(head.method, Method::GET | Method::DELETE) {
        let selector = head.headers.get("selector").map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
        let source = destination(path, &mut parameters)?;
        call.note("action", "read from");
        call.note("target", source.to_string());
        return receiving::receive(call, source, selector, parameters).await;
    } else if head.method != Method::POST {
        let error = ApiError::new(Code::WrongMethod, format!("this route does not take {}", head.method));
        return Err(error.hint("POST sends a message, and GET or DELETE receives one"));
    }
    let content_type = head.headers.get(header::CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
    let says_form = content_type.to_ascii_lowercase().starts_with(b"application/x-www-form-urlencoded");
    let bytes_max = call.link.visitor.message_bytes_max;
    let mut raw = read_body(call, body, if says_form { 3 * bytes_max + FORM_SLACK_BYTES } else { bytes_max }).await?;
    // `curl -d '{"a": 1}'` calls its body a form too. ActiveMQ would send an empty message for it.
    let is_pairs = || raw.split(|byte| *byte == b'&').all(is_pair);
    let has_body_field = || raw.split(|byte| *byte == b'&').any(|pair| pair.starts_with(b"body="));
    if says_form && (has_body_field() || is_pairs()) {
        parameters.add(&std::mem::take(&mut raw), says_latin(content_type))?;
    } else if says_latin(content_type) {
        raw = from_latin(&raw).into_bytes();
    }
    if parameters.0.iter().any(|(name, value)| name == "action" && value == "unsubscribe")
        && let Some(client_id) = parameters.take("clientId")
    {
        call.admin.receivers.close(call, &client_id);
        return Ok(().into_response());
    }
    call.note("action", "write to");
    let id = messaging::send(call, draft(destination(path, &mut parameters)?, parameters, raw)?).await?;
    Ok(([("messageID", id)], "Message sent").into_response())
}

/// Java's HTTP clients send text and forms in ISO-8859-1 unless they are told otherwise.
fn says_latin(content_type: &[u8]) -> bool {
    let content_type = String::from_utf8_lossy(content_type).to_lowercase().replace([' ', '"', '-', '_'], "");
    content_type.split(';').any(|part| matches!(part, "charset=iso88591" | "charset=latin1"))
}

fn from_latin(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

fn is_pair(pair: &[u8]) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.%$+".contains(byte);
    pair.iter().position(|byte| *byte == b'=').is_some_and(|at| at > 0 && pair[..at].iter().all(is_plain))
}

/// As in ActiveMQ, it is a topic unless something says otherwise, and a slash in the path is a dot.
fn destination(path: &str, parameters: &mut Parameters) -> Result<Address, ApiError> {
    let is_topic = parameters.take("type").is_none_or(|kind| kind.eq_ignore_ascii_case("topic"));
    let from_path = || {
        percent_decode_str(&path.strip_prefix('/').unwrap_or(path).replace('/', ".")).decode_utf8_lossy().into_owned()
    };
    let name = parameters.take("destination").filter(|name| !name.is_empty()).unwrap_or_else(from_path);
    if name.is_empty() {
        return Err(ApiError::invalid("no destination is given").hint("use /api/message/NAME?type=queue"));
    }
    let kind = if is_topic { AddressKind::Topic } else { AddressKind::Queue };
    Ok(name.strip_prefix("channel://").map_or_else(|| Address::parse(&name, kind), Address::queue))
}

fn draft(destination: Address, mut parameters: Parameters, raw: Vec<u8>) -> Result<Draft, ApiError> {
    let body = match parameters.take("body") {
        None if !raw.is_empty() => {
            String::from_utf8(raw).map_or_else(|error| Body::Bytes(error.into_bytes()), |text| Body::Text(Some(text)))
        }
        text => Body::Text(text),
    };
    let persistent =
        parameters.take("JMSDeliveryMode").is_none_or(|mode| mode.trim().eq_ignore_ascii_case("persistent"));
    let priority = parameters.take_number("JMSPriority")?.unwrap_or(PRIORITY_DEFAULT);
    let time_to_live_ms =
        parameters.take_number::<i64>("JMSTimeToLive")?.map_or(0, |time_ms| time_ms.max(0).cast_unsigned());
    // A JMS send overwrites it.
    parameters.take("JMSExpiration");
    let mut headers = Headers {
        correlation_id: parameters.take("JMSCorrelationID"),
        reply_to: parameters.take("JMSReplyTo").map(|text| Address::parse(&text, AddressKind::Queue)),
        message_type: parameters.take("JMSType"),
        group_id: parameters.take("JMSXGroupID"),
        group_sequence: parameters.take_number("JMSXGroupSeq")?.unwrap_or(0),
        ..Headers::default()
    };
    for (name, value) in parameters.0.into_iter().filter(|(name, _)| !name.is_empty()) {
        headers.properties.set(&name, value);
    }
    Ok(Draft { destination, headers, body, persistent, priority, time_to_live_ms })
}
