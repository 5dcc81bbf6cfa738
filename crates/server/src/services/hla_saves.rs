//! `/api/v1/hla/saves`: lists the saves of HLA federations, and deletes them.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trunkline_access::Role;
use trunkline_admin::{AddRoutes, ApiError, Call, Code, Method, Nothing};
use trunkline_hla::{Save, Saves};

#[derive(Serialize, JsonSchema)]
struct HlaSaves {
    /// Oldest first.
    items: Vec<HlaSave>,
}

#[derive(Serialize, JsonSchema)]
struct HlaSave {
    federation: String,
    label: String,
    size_bytes: usize,
    /// In milliseconds since 1970.
    saved_ms: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Choice {
    federation: String,
    label: String,
}

pub(crate) fn routes(saves: &Arc<Saves>) -> AddRoutes {
    let saves = saves.clone();
    Box::new(move |routes| {
        let (listed, deleted) = (saves.clone(), saves.clone());
        routes.add(Method::GET, "/hla/saves", None, "The saves of HLA federations", move |call, _: Nothing| {
            list(call, listed.clone())
        });
        routes.add(Method::DELETE, "/hla/saves", Some("remove"), "Deletes one save", move |call, choice| {
            delete(call, deleted.clone(), choice)
        });
    })
}

async fn list(call: Call, saves: Arc<Saves>) -> Result<HlaSaves, ApiError> {
    call.require_role(Role::Viewer)?;
    let show = |Save { federation, label, size_bytes, saved_ms }| HlaSave { federation, label, size_bytes, saved_ms };
    Ok(HlaSaves { items: saves.list().await.into_iter().map(show).collect() })
}

async fn delete(call: Call, saves: Arc<Saves>, Choice { federation, label }: Choice) -> Result<Nothing, ApiError> {
    call.note("target", format!("the save {label:?} of {federation:?}"));
    call.require_role(Role::Operator)?;
    match saves.delete(&federation, &label).await.map_err(|cause| ApiError::new(Code::Unavailable, cause))? {
        true => Ok(Nothing {}),
        false => Err(ApiError::new(Code::NotFound, format!("{federation:?} has no save {label:?}"))),
    }
}
