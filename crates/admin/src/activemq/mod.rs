//! What tools that were written for ActiveMQ call, shaped as ActiveMQ answers.

mod jolokia;
mod receiving;
mod rest;
mod xml;

use axum::Router;
use axum::routing::{any, get};

pub(crate) use self::receiving::Receivers;

const JOLOKIA: &str = "/api/jolokia";
const MESSAGE: &str = "/api/message";

pub(crate) fn router() -> Router {
    let mut router = Router::new()
        .route("/admin/xml/queues.jsp", get(xml::queues))
        .route("/admin/xml/topics.jsp", get(xml::topics))
        .route("/admin/xml/subscribers.jsp", get(xml::subscribers));
    for rest in ["", "/", "/{*rest}"] {
        router = router
            .route(&format!("{JOLOKIA}{rest}"), get(jolokia::serve).post(jolokia::serve))
            .route(&format!("{MESSAGE}{rest}"), any(rest::serve));
    }
    router
}

/// Whether even a GET of this path changes something.
pub(crate) fn takes_messages(path: &str) -> bool {
    path.starts_with(MESSAGE)
}

/// Whether even a POST to this path changes nothing.
pub(crate) fn only_reads(path: &str) -> bool {
    path.starts_with(JOLOKIA)
}
