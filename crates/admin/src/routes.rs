//! The table of the JSON API. The router and the OpenAPI description are both made from it, so they cannot differ.

use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::call::read_body;
use crate::{ApiError, Call, Code, Download, download};

pub(crate) const PREFIX: &str = "/api/v1";
/// A request's body, unless it carries a message.
const BODY_BYTES_MAX: usize = 4 << 20;

/// The input of a route that takes none, or the output of one that has nothing to say.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

type Answer = std::pin::Pin<Box<dyn Future<Output = Result<Response, ApiError>> + Send>>;

pub(crate) struct Route {
    pub method: Method,
    pub path: String,
    pub summary: &'static str,
    pub input: fn(&mut SchemaGenerator) -> Schema,
    /// `None` for a download.
    pub output: Option<fn(&mut SchemaGenerator) -> Schema>,
    /// What the audit log calls it, if it changes anything.
    event: Option<&'static str>,
    /// Takes the query or the body, as [`Self::has_body`] says.
    handler: Box<dyn Fn(Call, Vec<u8>) -> Answer + Send + Sync>,
}

/// Paths are below `/api/v1`, with `{name}` for a variable part. A route's input is its query for GET and DELETE,
/// and otherwise its JSON body. Each route checks the caller's rights itself.
#[derive(Default)]
pub struct Routes(pub(crate) Vec<Route>);

impl Routes {
    /// Adds a GET whose work runs on a thread that may block.
    pub fn get<I, O>(
        &mut self,
        path: &str,
        summary: &'static str,
        work: impl Fn(&Call, I) -> Result<O, ApiError> + Clone + Send + Sync + 'static,
    ) where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema + Send + 'static,
    {
        self.add(Method::GET, path, None, summary, move |call: Call, input| {
            let work = work.clone();
            async move { call.look(move |call| work(call, input)).await }
        });
    }

    /// With an `event`, the route changes something: it runs to its end even if the client leaves, and is audited.
    pub fn add<I, O, F>(
        &mut self,
        method: Method,
        path: &str,
        event: Option<&'static str>,
        summary: &'static str,
        work: impl Fn(Call, I) -> F + Send + Sync + 'static,
    ) where
        I: DeserializeOwned + JsonSchema,
        O: Serialize + JsonSchema,
        F: Future<Output = Result<O, ApiError>> + Send + 'static,
    {
        let is_json = has_body(&method);
        let handler = move |call, input: Vec<u8>| -> Answer {
            let answer = if is_json { read_json(&input) } else { read_query(&input) }.map(|input| work(call, input));
            Box::pin(async { answer?.await.map(|output| json(&output)) })
        };
        let (input, output, handler) =
            (I::json_schema, Some(SchemaGenerator::subschema_for::<O> as _), Box::new(handler));
        self.0.push(Route { method, path: format!("{PREFIX}{path}"), summary, input, output, event, handler });
    }

    /// Adds a POST that answers with bytes rather than JSON. `prepare` runs on a thread that may block.
    pub fn download(
        &mut self,
        path: &str,
        event: &'static str,
        summary: &'static str,
        prepare: impl Fn(&Call) -> Result<Download, ApiError> + Clone + Send + Sync + 'static,
    ) {
        let handler = Box::new(move |call: Call, input: Vec<u8>| -> Answer {
            let prepare = prepare.clone();
            Box::pin(async move {
                read_json::<Nothing>(&input)?;
                call.look(prepare).await.map(download::respond)
            })
        });
        let (method, path, input) = (Method::POST, format!("{PREFIX}{path}"), Nothing::json_schema);
        self.0.push(Route { method, path, summary, input, output: None, event: Some(event), handler });
    }

    pub(crate) fn into_router(self) -> Router {
        self.0.into_iter().map(Arc::new).fold(Router::new(), |router, route| {
            let (path, filter) = (route.path.clone(), MethodFilter::try_from(route.method.clone()));
            let answer = move |call, request| route.clone().answer(call, request);
            router.route(&path, on(filter.expect("routes have ordinary methods"), answer))
        })
    }
}

impl Route {
    pub fn has_body(&self) -> bool {
        has_body(&self.method)
    }

    async fn answer(self: Arc<Self>, mut call: Call, request: Request) -> Result<Response, ApiError> {
        let (mut head, body) = request.into_parts();
        let from_path = RawPathParams::from_request_parts(&mut head, &()).await.map_err(ApiError::invalid)?;
        let mut parameters: Vec<_> =
            from_path.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let mut input = take_parameters(head.uri.query().unwrap_or_default(), &mut parameters).into_bytes();
        call.parameters = parameters.into();
        if self.has_body() {
            if !input.is_empty() {
                return Err(ApiError::invalid("this route takes no query").hint("give its settings in a JSON body"));
            }
            // JSON's escapes, and base64, make a message larger than it is.
            let room = if self.path.ends_with("/messages") { 2 * call.link.visitor.message_bytes_max } else { 0 };
            input = read_body(&call, body, BODY_BYTES_MAX + room).await?;
        }
        let answer = (self.handler)(call.clone(), input);
        let Some(event) = self.event else {
            return answer.await.inspect_err(|error| {
                if error.code == Code::Forbidden {
                    call.audit("access", Some(error));
                }
            });
        };
        let audited = tokio::spawn(async move {
            let result = answer.await;
            call.audit(event, result.as_ref().err());
            result
        });
        audited.await.map_err(|error| ApiError::new(Code::Internal, error))?
    }
}

/// Browsers and proxies rewrite a path that holds `.`, `..` or `%2F`, so a part of it may be `-` and come in the
/// query instead. Returns the rest of the query.
fn take_parameters(query: &str, parameters: &mut [(String, String)]) -> String {
    let mut rest = form_urlencoded::Serializer::new(String::new());
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        match parameters.iter_mut().find(|(known, given)| *known == name && given == "-") {
            Some((_, given)) => *given = value.into_owned(),
            None => drop(rest.append_pair(&name, &value)),
        }
    }
    rest.finish()
}

fn has_body(method: &Method) -> bool {
    !matches!(*method, Method::GET | Method::DELETE)
}

fn read_query<I: DeserializeOwned>(query: &[u8]) -> Result<I, ApiError> {
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(form_urlencoded::parse(query)))
        .map_err(|error| ApiError::invalid(format!("the query is not valid: {error}")))
}

/// An empty body is an empty object.
fn read_json<I: DeserializeOwned>(body: &[u8]) -> Result<I, ApiError> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    let mut reader = serde_json::Deserializer::from_slice(if body.is_empty() { b"{}" } else { body });
    let invalid = |error: &dyn std::fmt::Display| {
        ApiError::invalid(format!("the body is not valid: {error}")).hint("/api/v1/openapi.json gives its fields")
    };
    let input = serde_path_to_error::deserialize(&mut reader).map_err(|error| invalid(&error))?;
    reader.end().map(|()| input).map_err(|error| invalid(&error))
}

pub(crate) fn json(value: &impl Serialize) -> Response {
    let mut bytes = serde_json::to_vec(value).expect("every key is text");
    bytes.push(b'\n');
    ([(header::CONTENT_TYPE, "application/json")], bytes).into_response()
}
