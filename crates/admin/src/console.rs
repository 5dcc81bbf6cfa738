//! The web console: the files of `console/`, built into the binary. It also answers every path that no route has.

use axum::Router;
use axum::http::header;
use axum::response::Redirect;
use axum::routing::{MethodRouter, get};

use crate::error;

macro_rules! embed {
    ($($path:literal)*) => { &[$(($path, include_str!(concat!("../console/", $path)))),*] };
}

const PAGE: &str = include_str!("../console/index.html");
const FILES: &[(&str, &str)] = embed! {
    "icon.svg" "main.js"
    "actions/jobs.js" "actions/manage.js" "actions/send.js"
    "core/api.js" "core/dom.js" "core/format.js" "core/patch.js" "core/route.js" "core/session.js" "core/theme.js"
    "core/visit.js"
    "pages/connections.js" "pages/dds.js" "pages/destination.js" "pages/destinations.js" "pages/index.js"
    "pages/jobs.js" "pages/message.js" "pages/overview.js" "pages/schedules.js" "pages/subscriptions.js"
    "pages/transactions.js" "pages/cluster.js" "pages/network.js" "pages/hla.js" "pages/corba.js" "ui/topology.js"
    "styles/base.css" "styles/content.css" "styles/controls.css" "styles/figures.css" "styles/layout.css"
    "ui/backlog.js" "ui/body.js" "ui/browser.js" "ui/chart.js" "ui/consumers.js" "ui/dialog.js" "ui/icons.js"
    "ui/map.js" "ui/parts.js" "ui/sidebar.js" "ui/table.js" "ui/why.js"
};

fn serve(path: &str, text: &'static str) -> MethodRouter {
    let kind = match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    get(async move || ([(header::CONTENT_TYPE, kind)], text))
}

pub(crate) fn router() -> Router {
    let home = get(async || Redirect::temporary("/"));
    FILES
        .iter()
        .fold(Router::new(), |router, (path, text)| router.route(&format!("/console/{path}"), serve(path, text)))
        .route("/", serve("index.html", PAGE))
        .route("/admin", home.clone())
        .route("/admin/", home.clone())
        .route("/admin/{*page}", home)
        .fallback(error::no_such_route)
}
