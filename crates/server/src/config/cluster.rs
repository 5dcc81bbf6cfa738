//! The `[cluster]` table, or `cluster` as a list of nodes alone.

use trunkline_cluster::NodeAddress;

use super::TlsFiles;
use super::document::{Mistake, Table, Value};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ClusterConfig {
    /// With none, the log is not replicated.
    pub nodes: Vec<NodeAddress>,
    /// This node's own, where `bind` does not tell it.
    pub address: Option<NodeAddress>,
    /// `client_ca` is the authority of all nodes.
    pub tls: TlsFiles,
}

fn nodes(value: Value<'_>) -> Result<Vec<NodeAddress>, Mistake> {
    NodeAddress::parse_list(value.each(|node| node.text())?).map_err(|problem| value.mistake(problem))
}

pub(super) fn read(root: &mut Table<'_>, cluster: &mut ClusterConfig) -> Result<(), Mistake> {
    let Some(value) = root.get("cluster")? else { return Ok(()) };
    if !value.is_table() {
        return nodes(value).map(|nodes| cluster.nodes = nodes);
    }
    value.table(|table| {
        let path = |value: Value<'_>| value.path().map(Some);
        table.set("nodes", &mut cluster.nodes, nodes)?;
        table.set("address", &mut cluster.address, |value| value.quantity(str::parse).map(Some))?;
        table.set("certificate", &mut cluster.tls.certificate, path)?;
        table.set("key", &mut cluster.tls.key, path)?;
        table.set("password", &mut cluster.tls.password, |value| value.exact_text().map(|text| Some(text.into())))?;
        table.set("ca", &mut cluster.tls.client_ca, path)
    })
}
