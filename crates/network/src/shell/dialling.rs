//! Keeps a connector's links up.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::task::JoinSet;

use super::handshake::{self, Answer, ITSELF};
use super::{Network, driver};
use crate::{Connector, Group, Meter, Peers, Target, activemq};

/// A link that has lasted this long is tried again at once, and a shorter one counts as a failure.
const STEADY_AFTER: Duration = Duration::from_secs(2);

pub(super) fn start(network: &Arc<Network>, at: usize, tasks: &mut JoinSet<()>) {
    let connector = &network.parts.connectors[at];
    if !connector.ignored_options.is_empty() {
        let options = connector.ignored_options.join(", ");
        tracing::info!(connector = connector.name, options, "these options have no effect");
    }
    match &connector.peers {
        Peers::Static(links) => {
            links.iter().for_each(|targets| drop(tasks.spawn(keep_linked(network.clone(), at, targets.clone()))));
        }
        Peers::Multicast(group) => {
            let (alive, addresses) = watch::channel(BTreeSet::new());
            // The connector's URI has been checked.
            if let Ok(group) = group.parse::<Group>() {
                tasks.spawn(group.listen(alive, network.is_on_loopback()));
            }
            tasks.spawn(follow(network.clone(), at, addresses));
        }
        Peers::Announced(_) => {
            let announced = if connector.ca.is_some() { &network.announced_secure } else { &network.announced };
            tasks.spawn(follow(network.clone(), at, announced.subscribe()));
        }
    }
}

/// The lanes of a connector's links. For discovered ones, what they all begin with.
pub(super) fn lanes((at, connector): (usize, &Connector)) -> Vec<String> {
    match &connector.peers {
        Peers::Static(links) => links.iter().filter_map(|it| it.first()).map(|first| lane(at, first)).collect(),
        Peers::Multicast(_) | Peers::Announced(_) => vec![lane(at, "")],
    }
}

fn lane(at: usize, first: impl std::fmt::Display) -> String {
    format!("{at}/{first}")
}

/// Keeps a link to each of some addresses, for as long as it is listed.
async fn follow(network: Arc<Network>, at: usize, mut addresses: watch::Receiver<BTreeSet<String>>) {
    let (mut tasks, mut links) = (JoinSet::new(), HashMap::<String, tokio::task::AbortHandle>::new());
    loop {
        let listed = addresses.borrow_and_update().clone();
        links.extract_if(|address, _| !listed.contains(address)).for_each(|(_, link)| link.abort());
        while tasks.try_join_next().is_some() {}
        for address in listed.into_iter().filter(|address| !links.contains_key(address)).collect::<Vec<_>>() {
            match address.parse() {
                Ok(target) => drop(links.insert(address, tasks.spawn(keep_linked(network.clone(), at, vec![target])))),
                Err(error) => tracing::debug!(address, error, "a discovered address is passed over"),
            }
        }
        if addresses.changed().await.is_err() {
            return;
        }
    }
}

/// Keeps one link, to whichever of `targets` answers. It ends if that is this broker, so all can share one list.
async fn keep_linked(network: Arc<Network>, at: usize, targets: Vec<Target>) {
    let Some(first) = targets.first() else { return };
    let (connector, lane) = (&network.parts.connectors[at], lane(at, first));
    let meter = network.meter(&connector.name, "Trunkline", first.to_string());
    meter.update(|report| (report.dialled, report.duplex) = (true, connector.terms.duplex));
    let (mut failures, mut reasons) = (0, vec![String::new(); targets.len()]);
    loop {
        for (target, last_reason) in targets.iter().zip(&mut reasons) {
            let started = Instant::now();
            let reason = link(&network, connector, (target, &lane), &meter).await;
            if reason == ITSELF {
                return tracing::debug!(%target, "a connector's address is this broker's own");
            }
            let was_up = meter.report().up;
            meter.down(&if targets.len() > 1 { format!("{target}: {reason}") } else { reason.clone() });
            if was_up || reason != *last_reason {
                tracing::warn!(connector = connector.name, address = %target, reason, "a link is down, and will be tried again");
            }
            *last_reason = reason;
            if was_up && started.elapsed() >= STEADY_AFTER {
                failures = 0;
            }
        }
        failures = u32::saturating_add(failures, 1);
        tokio::time::sleep(connector.backoff.delay(failures)).await;
    }
}

/// Returns why the link has ended, or never began.
async fn link(network: &Arc<Network>, connector: &Connector, (target, lane): (&Target, &str), meter: &Meter) -> String {
    let stream = match network.dial(target, connector.ca.as_deref()).await {
        Ok(stream) => stream,
        Err(error) => return format!("cannot connect: {error}"),
    };
    meter.update(|report| report.address = target.to_string());
    match handshake::in_time(handshake::call(network, stream, connector, lane)).await.flatten() {
        Ok(Answer::Trunkline(met)) => driver::run(network, *met, target.to_string(), meter).await,
        Ok(Answer::Other(greeted)) => activemq::call(network, connector, greeted, meter).await,
        Err(reason) => reason,
    }
}
