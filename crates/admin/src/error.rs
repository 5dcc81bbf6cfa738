//! Why a request failed: a code for programs, and a cause and a hint for people.

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use trunkline_access::Refusal;
use trunkline_broker::BrokerError;

use crate::routes::json;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Invalid,
    InvalidSelector,
    Unauthenticated,
    Forbidden,
    CrossSite,
    UnknownHost,
    NotFound,
    WrongMethod,
    Timeout,
    Conflict,
    TooLarge,
    TooMany,
    Internal,
    Unavailable,
    Full,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ApiError {
    pub code: Code,
    /// The cause, in words.
    pub error: String,
    /// What to do about it.
    pub hint: Option<String>,
}

impl ApiError {
    pub fn new(code: Code, cause: impl ToString) -> Self {
        Self { code, error: cause.to_string(), hint: None }
    }

    pub fn invalid(cause: impl ToString) -> Self {
        Self::new(Code::Invalid, cause)
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    fn status(&self) -> StatusCode {
        match self.code {
            Code::Invalid | Code::InvalidSelector => StatusCode::BAD_REQUEST,
            Code::Unauthenticated => StatusCode::UNAUTHORIZED,
            Code::Forbidden | Code::CrossSite | Code::UnknownHost => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
            Code::Timeout => StatusCode::REQUEST_TIMEOUT,
            Code::Conflict => StatusCode::CONFLICT,
            Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Code::TooMany => StatusCode::TOO_MANY_REQUESTS,
            Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Code::Full => StatusCode::INSUFFICIENT_STORAGE,
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.status(), json(&self)).into_response();
        if self.code == Code::Unauthenticated {
            let challenge = HeaderValue::from_static("Basic realm=\"Trunkline\", charset=\"UTF-8\"");
            response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
        }
        response
    }
}

impl From<BrokerError> for ApiError {
    fn from(error: BrokerError) -> Self {
        use BrokerError as E;
        let (code, hint) = match &error {
            E::InvalidSelector(_) => (Code::InvalidSelector, "write a JMS selector, such as region = 'eu'"),
            E::NoSuchDestination(_) => (Code::NotFound, "names are case-sensitive, and percent-encoded in a path"),
            E::NoSuchSubscription(_) => (Code::NotFound, "GET /api/v1/subscriptions lists them with their ids"),
            E::NoSuchTransaction => (Code::NotFound, "GET /api/v1/transactions lists them with their ids"),
            E::DestinationInUse(_) | E::SubscriptionInUse(_) => (Code::Conflict, "close its consumers first"),
            E::Denied { .. } => (Code::Forbidden, "grant the right in a [[security.rule]]"),
            E::NotOwner(_) => (Code::Conflict, "it goes when that connection closes"),
            E::WrongPhase(_) => (Code::Conflict, "closing its connection rolls it back"),
            E::TooLarge { .. } => (Code::TooLarge, "raise max_message_size in the destination's policy"),
            E::Full(_) => (Code::Full, "consume or purge messages, or raise the limit in its policy"),
            E::OverLimit { .. } => (Code::TooMany, "the limits are listed in the documentation"),
            _ if error.is_out_of_room() => return Self::new(Code::Full, error),
            E::Log(_) | E::Unreadable(_) => (Code::Unavailable, "look at the broker's log"),
            _ => return Self::invalid(error),
        };
        Self::new(code, error).hint(hint)
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        if refusal.is_temporary() {
            Self::new(Code::TooMany, refusal)
        } else {
            Self::new(Code::Unauthenticated, refusal).hint("log in with Basic, a Bearer token or a client certificate")
        }
    }
}

const SEE_DESCRIPTION: &str = "/api/v1/openapi.json describes the routes";

pub(crate) async fn no_such_route(request: Request) -> ApiError {
    ApiError::new(Code::NotFound, format!("there is nothing at {}", request.uri().path())).hint(SEE_DESCRIPTION)
}

pub(crate) async fn wrong_method(request: Request) -> ApiError {
    ApiError::new(Code::WrongMethod, format!("this route does not take {}", request.method())).hint(SEE_DESCRIPTION)
}
