//! What every request passes before it is routed: who it is from, and that no foreign web page has made it.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use tower_service::Service;
use trunkline_access::{Credentials, Peer, Principal, Refusal};

use crate::connection::Link;
use crate::{Admin, ApiError, Call, Code, Duty, activemq, now_ms};

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";
/// A route may set one of these itself.
const STANDING_HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", CONTENT_POLICY),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];
/// Nobody can register a name that ends so, and so nobody outside can point one at the broker.
const PRIVATE_ENDINGS: [&str; 4] = [".localhost", ".internal", ".svc", ".cluster.local"];

pub(crate) async fn respond(admin: Arc<Admin>, link: Arc<Link>, request: Request) -> Response {
    let mut response = match request.uri().path() {
        "/healthz" | "/readyz" => health(&admin, request.uri().path() == "/readyz"),
        _ => admit_and_route(admin, link, request).await.into_response(),
    };
    for (name, value) in STANDING_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// A full disk is no reason to take the broker out of service: consumers are what drains it.
fn health(admin: &Admin, is_readiness: bool) -> Response {
    let unready = |why: String| (StatusCode::SERVICE_UNAVAILABLE, why).into_response();
    match &admin.parts.duty {
        // A process whose storage has failed for good exits, so one that answers is alive.
        _ if !is_readiness => "ok\n".into_response(),
        Duty::Standby(awaited) => unready(format!("standby: {awaited}\n")),
        Duty::Active { broker, .. } if broker.stopped().is_some() => unready("the storage has stopped\n".into()),
        Duty::Active { broker, .. } if broker.is_disk_full() => "ok, but the disk is full\n".into_response(),
        Duty::Active { .. } => "ok\n".into_response(),
    }
}

async fn admit_and_route(admin: Arc<Admin>, link: Arc<Link>, request: Request) -> Result<Response, ApiError> {
    let (mut head, body) = request.into_parts();
    let headers = &head.headers;
    if head.method == Method::HEAD && headers.contains_key("clientid") {
        let hint = "give such clients a listener with the scheme openwire+http";
        tracing::warn!(peer = %link.visitor.address, hint, "an OpenWire client came to the management port");
        return Err(ApiError::invalid("this is the management port, and serves no OpenWire").hint(hint));
    }
    let host = text(headers, "host").unwrap_or_default();
    let peer = Peer { address: Some(link.visitor.address), protocol: "HTTP" };
    let is_local = link.visitor.address.ip().is_loopback();
    let host_check = check_host(host, &admin.parts.sites.read().allowed_hosts);
    if is_local {
        host_check.clone()?;
    }
    let principal = log_in(&admin, &link, peer, headers).await?;
    // A browser sends a password only to the name that it was typed for, so a page under another name has none.
    if principal.is_unchecked() || principal.is_anonymous() || !headers.contains_key(header::AUTHORIZATION) {
        host_check?;
    }
    let path = head.uri.path();
    let is_safe = matches!(head.method, Method::GET | Method::HEAD | Method::OPTIONS);
    if activemq::takes_messages(path) || !(is_safe || activemq::only_reads(path)) {
        check_site(headers, host, &admin.parts.sites.read().allowed_origins)?;
    }
    let mut router = admin.router().clone();
    head.extensions.insert(Call::new(admin, link, principal, peer));
    let Ok(response) = router.call(Request::from_parts(head, body)).await;
    Ok(response)
}

async fn log_in(admin: &Admin, link: &Link, peer: Peer, headers: &HeaderMap) -> Result<Principal, Refusal> {
    let (scheme, secret) = text(headers, "authorization").and_then(|value| value.split_once(' ')).unwrap_or_default();
    let mut credentials = Credentials { certificate: link.visitor.certificate.as_deref(), ..Credentials::default() };
    let pair = base64::prelude::BASE64_STANDARD.decode(secret.trim()).unwrap_or_default();
    if scheme.eq_ignore_ascii_case("bearer") {
        credentials.token = Some(secret.trim());
    } else if let Some(colon) =
        pair.iter().position(|byte| *byte == b':').filter(|_| scheme.eq_ignore_ascii_case("basic"))
    {
        (credentials.user, credentials.password) = (str::from_utf8(&pair[..colon]).ok(), Some(&pair[colon + 1..]));
    } else if headers.contains_key(header::AUTHORIZATION) && !admin.parts.access.is_open() {
        return Err(Refusal::BadCredentials);
    }
    admin.parts.access.login(credentials, peer, now_ms()).await
}

/// A value that is not text matches nothing, rather than count as absent.
fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?.?"))
}

/// Against DNS rebinding: a page whose own name has been pointed at the broker shows that name here.
fn check_host(host: &str, allowed: &[String]) -> Result<(), ApiError> {
    let is_port = |port: &str| port.bytes().all(|byte| byte.is_ascii_digit());
    let name = host.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(host, |(name, _)| name);
    let name = name.trim_matches(['[', ']']).to_ascii_lowercase();
    let bare = name.trim_end_matches('.');
    let is_listed =
        |allowed: &String| allowed.strip_prefix('*').map_or(allowed == bare, |ending| bare.ends_with(ending));
    let is_private = !name.contains('.') || PRIVATE_ENDINGS.iter().any(|ending| bare.ends_with(ending));
    if is_private || bare == "localhost" || name.parse::<IpAddr>().is_ok() || allowed.iter().any(is_listed) {
        return Ok(());
    }
    Err(ApiError::new(Code::UnknownHost, format!("the broker is not known as {bare:?}"))
        .hint("add the name with --allow-host, or to allowed_hosts under [http]"))
}

/// Against cross-site requests. Programs send none of the headers that this looks at.
fn check_site(headers: &HeaderMap, host: &str, allowed: &[String]) -> Result<(), ApiError> {
    let origin = text(headers, "origin");
    let is_ours = |url: &str| url.split('/').nth(2).is_some_and(|site| site.eq_ignore_ascii_case(host));
    let is_welcome = match (text(headers, "sec-fetch-site"), origin.or(text(headers, "referer"))) {
        _ if allowed.iter().any(|allowed| allowed == "*" || Some(allowed.as_str()) == origin) => true,
        (Some(site), _) => site == "same-origin" || site == "none",
        (None, Some(source)) => is_ours(source),
        // Over plain HTTP, a browser fetches an image or follows a link without saying for whom.
        (None, None) => {
            !(text(headers, "user-agent").is_some_and(|agent| agent.starts_with("Mozilla/"))
                && headers.contains_key(header::ACCEPT_LANGUAGE))
        }
    };
    let refusal = || {
        ApiError::new(Code::CrossSite, "a page of another site may not change anything here")
            .hint("if the site is yours, add it to allowed_origins under [http]")
    };
    is_welcome.then_some(()).ok_or_else(refusal)
}
