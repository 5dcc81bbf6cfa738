//! `/api/v1/corba/channels`: lists CORBA channels with their proxies, and destroys either.

use std::sync::{Arc, Weak};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trunkline_access::Role;
use trunkline_admin::{AddRoutes, ApiError, Call, Code, Method, Nothing};
use trunkline_corba::{ChannelStatus, Channels};

const PATH: &str = "/corba/channels";

#[derive(Serialize, JsonSchema)]
struct CorbaChannels {
    /// Whether the broker serves CORBA.
    enabled: bool,
    /// In the order of their names.
    items: Vec<ChannelStatus>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CorbaChoice {
    channel: String,
    /// The `key` of one of its proxies, to destroy only that.
    proxy: Option<u64>,
}

pub(crate) fn routes(channels: Option<&Arc<Channels>>) -> AddRoutes {
    let channels: Weak<Channels> = channels.map(Arc::downgrade).unwrap_or_default();
    Box::new(move |routes| {
        let (listed, destroyed) = (channels.clone(), channels.clone());
        routes.get(PATH, "CORBA channels, with their admins and proxies", move |call, _: Nothing| {
            call.require_role(Role::Viewer)?;
            let items = listed.upgrade().map(|channels| channels.status());
            Ok(CorbaChannels { enabled: items.is_some(), items: items.unwrap_or_default() })
        });
        routes.add(Method::DELETE, PATH, Some("remove"), "Destroys a channel or a proxy", move |call, choice| {
            destroy(call, destroyed.upgrade(), choice)
        });
    })
}

async fn destroy(call: Call, channels: Option<Arc<Channels>>, choice: CorbaChoice) -> Result<Nothing, ApiError> {
    let CorbaChoice { channel, proxy } = choice;
    let target = match proxy {
        Some(proxy) => format!("the proxy {proxy} of the channel {channel:?}"),
        None => format!("the channel {channel:?}"),
    };
    call.note("target", target.clone());
    call.require_role(Role::Operator)?;
    let missing = || ApiError::new(Code::NotFound, format!("{target} does not exist"));
    let destroyed = channels.ok_or_else(missing)?.destroy(&channel, proxy).await;
    match destroyed.map_err(|cause| ApiError::new(Code::Unavailable, cause.to_string()))? {
        true => Ok(Nothing {}),
        false => Err(missing()),
    }
}
