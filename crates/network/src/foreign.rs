//! Links to brokers of other products.

use std::sync::Arc;

use crate::{Connector, Greeted, Meter, Network};

/// Returns why the link has ended.
pub(crate) async fn run(_: &Arc<Network>, _: &Connector, _: Greeted, _: &Meter) -> String {
    "the other broker is no Trunkline".into()
}
