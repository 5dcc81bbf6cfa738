//! The cluster in the management API and in the metrics. Every node has both, whether it is active or not.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use trunkline_access::Role;
use trunkline_admin::{ApiError, Call, Code, Exposition, Method, Nothing, Routes, labels};
use trunkline_cluster::{Change, ChangeError, Node, Status};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ClusterMember {
    /// HOST or HOST:PORT, as in `--cluster`.
    address: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ClusterSuccessor {
    /// The node that is to lead. Without it, the most up-to-date follower does.
    address: Option<String>,
}

pub(crate) fn add_routes(routes: &mut Routes, node: &Arc<Node>) {
    let asked = node.clone();
    routes.add(
        Method::GET,
        "/cluster",
        None,
        "The cluster's nodes, its leader and their lag",
        move |call: Call, _: Nothing| {
            let node = asked.clone();
            async move {
                call.require_role(Role::Viewer)?;
                node.manage(None).await.map_err(refusal)
            }
        },
    );
    add_change(
        routes,
        node,
        ["/cluster/add", "cluster_add", "Takes a running node into the cluster"],
        |it: ClusterMember| it.address.parse().map(Change::Add),
    );
    add_change(
        routes,
        node,
        ["/cluster/remove", "cluster_remove", "Takes a node out of the cluster"],
        |it: ClusterMember| Ok(Change::Remove(it.address)),
    );
    add_change(
        routes,
        node,
        ["/cluster/transfer", "cluster_transfer", "Makes another node the leader"],
        |it: ClusterSuccessor| Ok(Change::Transfer(it.address)),
    );
}

fn add_change<I: serde::de::DeserializeOwned + JsonSchema + 'static>(
    routes: &mut Routes,
    node: &Arc<Node>,
    [path, event, summary]: [&'static str; 3],
    read: fn(I) -> Result<Change, String>,
) {
    let node = node.clone();
    routes.add(Method::POST, path, Some(event), summary, move |call: Call, input: I| {
        let (node, change) = (node.clone(), read(input));
        async move {
            call.require_role(Role::Operator)?;
            let change = change.map_err(ApiError::invalid)?;
            match &change {
                Change::Add(address) => call.note("node", address.to_string()),
                Change::Remove(name) | Change::Transfer(Some(name)) => call.note("node", name.as_str()),
                Change::Transfer(None) => {}
            }
            node.manage(Some(change)).await.map_err(refusal)
        }
    });
}

fn refusal(error: ChangeError) -> ApiError {
    let code = match error {
        ChangeError::NoSuchNode(_) => Code::NotFound,
        ChangeError::Refused(_) => Code::Conflict,
        ChangeError::Unavailable(_) => Code::Unavailable,
    };
    ApiError::new(code, error).hint("`trunkline cluster status` shows each node")
}

pub(crate) fn add_metrics(out: &mut Exposition, status: &Status) {
    let is_leader = status.leader.as_ref() == Some(&status.node);
    for (name, help, value) in [
        ("cluster_has_leader", "1 while this node knows of a leader with a majority", status.leader.is_some().into()),
        ("cluster_is_leader", "1 on the leader", is_leader.into()),
        ("cluster_term", "The term, which rises with each election", status.term),
        ("cluster_committed_records", "The last record that this node knows to be on a majority", status.committed),
        ("cluster_nodes", "The nodes of the cluster", status.nodes.len() as u64),
    ] {
        out.family(name, help, [("", value)]);
    }
    // The id that a wiped node had is listed beside its new one for a while, and a series must not repeat.
    let mut nodes: Vec<_> = status.nodes.iter().filter(|_| is_leader).collect();
    nodes.sort_by_key(|node| (&node.address, !node.reachable));
    nodes.dedup_by_key(|node| &node.address);
    let nodes: Vec<_> = nodes.into_iter().map(|node| (labels(&[("node", &node.address)]), node)).collect();
    let reachable = nodes.iter().map(|(labels, node)| (&**labels, u8::from(node.reachable)));
    out.family("cluster_node_reachable", "On the leader: 1 if a node answers", reachable);
    let lags = nodes.iter().filter_map(|(labels, node)| Some((&**labels, node.lag?)));
    out.family("cluster_node_lag_records", "On the leader: committed records that a node lacks", lags);
}
