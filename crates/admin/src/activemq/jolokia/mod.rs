//! The reading half of Jolokia's protocol: `read`, `search` and `version`. As in Jolokia, a request's failure is a
//! `status` within an HTTP 200.

mod beans;
mod name;

use axum::extract::Request;
use axum::http::Method;
use axum::response::Response;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use self::name::ObjectName;
use super::JOLOKIA;
use crate::call::read_body;
use crate::{ApiError, Call, now_ms, routes};

const BODY_BYTES_MAX: usize = 4 << 20;
/// Beans that the requests in one bulk may look at together. The rest fail.
const BEANS_PER_BULK_MAX: usize = 500_000;
/// What the broker's own bean counts as, since its totals visit every destination.
const BROKER_BEAN_COST: usize = 1000;

/// A status, the Java exception that Jolokia would name, and its message.
struct Failure(u16, &'static str, String);

fn illegal(message: impl Into<String>) -> Failure {
    Failure(400, "java.lang.IllegalArgumentException", message.into())
}

fn no_attribute(message: String) -> Failure {
    Failure(404, "javax.management.AttributeNotFoundException", message)
}

struct Agent<'a> {
    call: &'a Call,
    /// Processing parameters for every request, from the URL.
    query: &'a [(String, String)],
    beans_left: usize,
}

pub(super) async fn serve(call: Call, request: Request) -> Result<Response, ApiError> {
    let (head, body) = request.into_parts();
    let query: Vec<_> = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    let option = |name: &str| query.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone());
    let asked = if head.method == Method::POST {
        let body = read_body(&call, body, BODY_BYTES_MAX).await?;
        serde_json::from_slice(&body).map_err(|error| illegal(format!("Invalid JSON request: {error}")))
    } else {
        let from_path = || percent_decode_str(&head.uri.path()[JOLOKIA.len()..]).decode_utf8_lossy().into_owned();
        Ok(request_in_path(&option("p").unwrap_or_else(from_path)))
    };
    call.look(move |call| {
        let mut agent = Agent { call, query: &query, beans_left: BEANS_PER_BULK_MAX };
        Ok(routes::json(&match asked {
            Ok(Value::Array(bulk)) => bulk.into_iter().map(|request| agent.answer(request)).collect(),
            Ok(request) => agent.answer(request),
            Err(failure) => failure.into_json(),
        }))
    })
    .await
}

/// Splits at slashes. `!` takes the next character as it is.
fn split_path(path: &str) -> Vec<String> {
    let (mut parts, mut letters) = (vec![String::new()], path.chars());
    while let Some(letter) = letters.next() {
        match (letter, parts.last_mut()) {
            ('!', Some(part)) => part.extend(letters.next()),
            ('/', _) | (_, None) => parts.push(String::new()),
            (_, Some(part)) => part.push(letter),
        }
    }
    parts.retain(|part| !part.is_empty());
    parts
}

/// The JSON that a POST would have for the same request.
fn request_in_path(path: &str) -> Value {
    let mut parts = split_path(path).into_iter();
    let mut request = json!({"type": parts.next().unwrap_or_else(|| "version".into())});
    if let Some(mbean) = parts.next() {
        request["mbean"] = mbean.into();
    }
    if let Some(names) = parts.next().filter(|names| names != "*") {
        request["attribute"] = if names.contains(',') { names.split(',').collect() } else { names.into() };
    }
    let inner: Vec<_> = parts.map(|part| part.replace('!', "!!").replace('/', "!/")).collect();
    if !inner.is_empty() {
        request["path"] = inner.join("/").into();
    }
    request
}

impl Failure {
    fn into_json(self) -> Value {
        let Self(status, exception, message) = self;
        json!({"error_type": exception, "error": format!("{exception} : {message}"), "status": status})
    }
}

impl Agent<'_> {
    fn answer(&mut self, mut request: Value) -> Value {
        let mut answer = match self.evaluate(&mut request) {
            Ok(value) => json!({"value": value, "timestamp": now_ms() / 1000, "status": 200}),
            Err(failure) => failure.into_json(),
        };
        request.as_object_mut().and_then(|fields| fields.remove("config"));
        answer["request"] = request;
        answer
    }

    /// A request's own `config` goes before the URL.
    fn flag(&self, request: &Value, name: &str) -> Option<bool> {
        let own = &request["config"][name];
        let in_url = || Some(self.query.iter().find(|(known, _)| known == name)?.1.as_str());
        own.as_bool().or_else(|| Some(own.as_str().or_else(in_url)?.eq_ignore_ascii_case("true")))
    }

    fn is_canonical(&self, request: &Value) -> bool {
        self.flag(request, "canonicalNaming") != Some(false)
    }

    fn spell(&self, request: &Value, bean: &ObjectName) -> String {
        if self.is_canonical(request) { bean.to_string() } else { bean.as_registered() }
    }

    /// It also puts the request into the form in which it is echoed.
    fn evaluate(&mut self, request: &mut Value) -> Result<Value, Failure> {
        let kind = request["type"].as_str().ok_or_else(|| illegal("No type given in the request"))?.to_lowercase();
        request["type"] = kind.as_str().into();
        let unsupported =
            |status, exception| Failure(status, exception, format!("Trunkline has no '{kind}'; use /api/v1"));
        match kind.as_str() {
            "version" => {
                let info = json!({"product": "trunkline", "vendor": "Trunkline", "version": env!("CARGO_PKG_VERSION")});
                return Ok(json!({"agent": "1.7.1", "protocol": "7.2", "config": {}, "info": info}));
            }
            "read" | "search" if request.get("target").is_some() => return Err(illegal("No JSR-160 proxy is enabled")),
            "read" | "search" => {}
            "write" | "exec" => return Err(unsupported(403, "java.lang.Exception")),
            "list" | "notification" => return Err(unsupported(500, "java.lang.UnsupportedOperationException")),
            _ => return Err(illegal(format!("No type with name '{kind}' exists"))),
        }
        let text = request["mbean"].as_str().ok_or_else(|| illegal("Objectname can not be null"))?;
        let name = ObjectName::parse(text).map_err(|problem| illegal(format!("Invalid object name. {problem}")))?;
        if name.is_pattern() || self.is_canonical(request) {
            request["mbean"] = name.to_string().into();
        }
        if self.beans_left == 0 {
            return Err(illegal(format!(
                "The requests look at more than {BEANS_PER_BULK_MAX} MBeans; send fewer at once"
            )));
        }
        let (found, looked_at) = beans::find(self.call, &name);
        let has_broker = found.iter().any(|(_, bean)| matches!(bean, beans::Bean::Broker));
        self.beans_left = self.beans_left.saturating_sub(looked_at + usize::from(has_broker) * BROKER_BEAN_COST);
        if kind == "search" {
            return Ok(found.iter().map(|(name, _)| self.spell(request, name)).collect());
        }
        let value = self.read(&name, &found, request)?;
        follow(value, &split_path(request["path"].as_str().unwrap_or_default()))
    }

    fn read(&self, name: &ObjectName, found: &[(ObjectName, beans::Bean)], request: &Value) -> Result<Value, Failure> {
        let wanted: Vec<String> = match &request["attribute"] {
            Value::String(names) => names.split(',').map(Into::into).collect(),
            Value::Array(names) if matches!(names[..], [Value::Null]) => Vec::new(),
            several => Option::unwrap_or_default(
                serde_json::from_value(several.clone()).map_err(|_| illegal("Invalid attribute"))?,
            ),
        };
        let pick = |bean: &beans::Bean| {
            let mut attributes = bean.attributes(self.call, &wanted);
            attributes.retain(|name, _| wanted.is_empty() || wanted.contains(name));
            attributes
        };
        let missing = |message| Failure(404, "javax.management.InstanceNotFoundException", message);
        if name.is_pattern() {
            let read = found
                .iter()
                .map(|(name, bean)| (self.spell(request, name), pick(bean)))
                .filter(|(_, read)| !read.is_empty());
            let read: Map<_, _> = read.map(|(name, read)| (name, read.into())).collect();
            return match (found.is_empty(), read.is_empty()) {
                (true, _) => Err(missing(format!("No MBean with pattern {name} found for reading attributes"))),
                (_, true) => Err(illegal(format!("No matching attributes {wanted:?} found on MBeans {name}"))),
                _ => Ok(read.into()),
            };
        }
        let mut read = pick(&found.first().ok_or_else(|| missing(name.to_string()))?.1);
        let is_single = request["attribute"].is_string() && wanted.len() == 1;
        let ignores_errors = !is_single && self.flag(request, "ignoreErrors") == Some(true);
        for attribute in &wanted {
            if !read.contains_key(attribute) && !ignores_errors {
                return Err(no_attribute(format!("No such attribute: {attribute}")));
            }
            read.entry(attribute).or_insert_with(|| format!("ERROR: No such attribute: {attribute}").into());
        }
        Ok(if is_single { read.into_iter().next().map(|(_, value)| value).unwrap_or_default() } else { read.into() })
    }
}

/// Goes into a value. `*` keeps a level, with those of its parts that have the rest of the path.
fn follow(mut value: Value, path: &[String]) -> Result<Value, Failure> {
    let Some((step, rest)) = path.split_first() else { return Ok(value) };
    let inner = match &mut value {
        Value::Object(fields) if step == "*" => {
            let parts = std::mem::take(fields).into_iter();
            return Ok(parts.filter_map(|(key, part)| Some((key, follow(part, rest).ok()?))).collect());
        }
        Value::Array(items) if step == "*" => {
            return Ok(items.drain(..).filter_map(|item| follow(item, rest).ok()).collect());
        }
        Value::Object(fields) => fields.remove(step),
        Value::Array(items) => step.parse().ok().and_then(|at: usize| items.get_mut(at)).map(Value::take),
        _ => None,
    };
    follow(inner.ok_or_else(|| no_attribute(format!("Illegal path element {step}")))?, rest)
}
