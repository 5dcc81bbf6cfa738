//! Links to ActiveMQ, in its own network protocol. `docs/other-brokers.md` is the reference.
//!
//! The end that forwards listens to the other's advisories, and sends it messages as a producer would. On a duplex
//! link both ends do. To the rest of this broker, and to the Trunklines behind it, ActiveMQ's consumers are ordinary
//! consumers that name the brokers they came through.

mod forwarding;
mod holders;
mod link;
mod mirrors;
mod offers;
mod pact;
mod receiving;
mod recent;
mod replies;
mod selectors;
mod shared;
mod taps;

use std::net::SocketAddr;
use std::sync::Arc;

use trunkline_broker::Client;
use trunkline_openwire::{BrokerInfo, ConnectionId, Decoder, Encoder};

use self::link::Link;
pub use self::shared::Shared;
use crate::openwire::Channel;
use crate::pump::{own_waker, pump, wall_ms};
use crate::{Connector, Greeted, Meter, Network, Stream};

const PRODUCT: &str = "ActiveMQ";
const ADVISORY_PREFIX: &str = "ActiveMQ.Advisory.";
/// The most brokers in a path. A message or consumer with a longer one goes no further.
const PATH_MAX: usize = 64;

/// An ActiveMQ that has dialled this broker, said who it is and logged in.
pub struct Caller {
    pub client: Client,
    pub info: BrokerInfo,
    pub decoder: Decoder,
    pub encoder: Encoder,
    pub unread: Vec<u8>,
}

fn channel_id(client: &mut Client) -> ConnectionId {
    ConnectionId::new(format!("ID:tl-{}-link", client.next_serial().source))
}

/// Runs a link that this broker has dialled, and says why it ended.
pub(crate) async fn call(network: &Arc<Network>, connector: &Connector, greeted: Greeted, meter: &Meter) -> String {
    let Greeted { stream, settings, unread } = greeted;
    let mut client = network.broker().connect(own_waker().await, wall_ms());
    meter.update(|report| report.product = PRODUCT);
    client.introduce("ActiveMQ link", meter.report().address);
    let channel = Channel::negotiated(channel_id(&mut client), Decoder::new(settings), Encoder::new(settings));
    run(stream, unread, Link::calling(network, meter, client, channel, connector), network).await
}

/// Runs a link that ActiveMQ has dialled.
pub async fn answer(network: Arc<Network>, stream: Box<dyn Stream>, address: SocketAddr, caller: Caller) {
    let Caller { mut client, info, decoder, encoder, unread } = caller;
    let meter = network.meter("", PRODUCT, address.to_string());
    let channel = Channel::negotiated(channel_id(&mut client), decoder, encoder);
    let reason = run(stream, unread, Link::answering(&network, &meter, client, channel, info), &network).await;
    tracing::info!(%address, ?reason, "a link from ActiveMQ has ended");
}

async fn run(stream: Box<dyn Stream>, unread: Vec<u8>, link: Link<'_>, network: &Network) -> String {
    let mut changes = network.changes();
    // The link looks for changes itself, each time that this wakes their task.
    let waking = async { while changes.changed().await.is_ok() {} };
    let ended = tokio::select! {
        ended = pump(stream, unread, Vec::new(), link) => ended.err(),
        () = waking => None,
    };
    ended.unwrap_or_else(|| "this broker is stopping".into())
}
