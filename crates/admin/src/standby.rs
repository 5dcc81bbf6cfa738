//! How a node that is not active refuses what needs a broker.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use tokio::sync::watch;

use crate::{Admin, ApiError, Code};

/// How long a request may go on after its node has stepped down. One that waits for the log never ends.
const GRACE: Duration = Duration::from_secs(5);
const HINT: &str = "ask the active node, which is the one that passes /readyz";

pub(crate) fn router(awaited: &str) -> Router {
    let refusal = ApiError::new(Code::Unavailable, format!("this node is a standby: {awaited}")).hint(HINT);
    Router::new().route("/api/{*rest}", any(async move || refusal))
}

/// Completes some time after the node's duty has changed, with the answer to a request that is still under way.
pub(crate) async fn after_change(mut current: watch::Receiver<Arc<Admin>>) -> Response {
    let _ = current.changed().await;
    tokio::time::sleep(GRACE).await;
    let cause = "this node stopped being active, so the request may or may not have taken effect";
    ApiError::new(Code::Unavailable, cause).hint(HINT).into_response()
}
