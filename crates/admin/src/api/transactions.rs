//! Open transactions and prepared XA branches.

use trunkline_access::Role;
use trunkline_broker::Xid;
use trunkline_broker::manage::TransactionReport;

use super::paging::{Field, Flag, Key, ListQuery, Page, Row, text};
use crate::{ApiError, Call, Nothing};

impl Row for TransactionReport {
    const FIELDS: &[Field<Self>] = &[
        ("id", |it| Key::Text(&it.id)),
        ("client_id", |it| Key::Text(&it.client_id)),
        ("user", |it| text(&it.user)),
        ("started_ms", |it| Key::Number(it.started_ms.unwrap_or(0))),
        ("sends", |it| Key::Number(it.sends)),
        ("acknowledgements", |it| Key::Number(it.acknowledgements)),
    ];
    const FLAGS: &[Flag<Self>] = &[("prepared", |it| it.prepared)];
}

pub(super) fn list(call: &Call, query: ListQuery) -> Result<Page<TransactionReport>, ApiError> {
    call.require_role(Role::Viewer)?;
    query.page(call.broker().transactions(), false)
}

pub(super) async fn commit(call: Call, _: Nothing) -> Result<Nothing, ApiError> {
    resolve(call, true).await
}

pub(super) async fn roll_back(call: Call, _: Nothing) -> Result<Nothing, ApiError> {
    resolve(call, false).await
}

async fn resolve(call: Call, commits: bool) -> Result<Nothing, ApiError> {
    let id = call.parameter("xid").unwrap_or_default();
    call.note("target", id);
    call.require_role(Role::Operator)?;
    let xid = Xid::from_text(id).ok_or_else(|| {
        ApiError::invalid(format!("{id:?} is not the id of an XA branch"))
            .hint("a local transaction is rolled back by closing its connection")
    })?;
    call.operate(move |operator| operator.resolve(&xid, commits)).await.map(|()| Nothing {})
}
