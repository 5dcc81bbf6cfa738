//! What a browser gets at `/`: every path that no other route has.

use axum::Router;
use axum::response::Redirect;
use axum::routing::get;

use crate::error;

pub(crate) fn router() -> Router {
    let home = get(async || Redirect::temporary("/"));
    Router::new()
        .route("/", get(async || "Trunkline. The API is described at /api/v1/openapi.json; metrics are at /metrics.\n"))
        .route("/admin", home.clone())
        .route("/admin/", home.clone())
        .route("/admin/{*page}", home)
        .fallback(error::no_such_route)
}
