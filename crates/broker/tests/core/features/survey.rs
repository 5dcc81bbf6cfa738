//! Reads all that the broker holds, as a client can, and takes nothing.

use trunkline_broker::{Delivery, Subscribe};
use trunkline_message::{Address, AddressKind, Body, Value};

use super::model::{Label, View};
use super::places::{PLACES, Place};
use super::{Checked, require};
use crate::harness::{Node, Peer, address, scheduler_request};

pub const NOTE_PREFIX: &[u8] = b"test/";

pub fn survey(node: &Node) -> Checked<View> {
    let (mut peer, mut view) = (node.connect(), View::new());
    for place in PLACES {
        let unlabelled = |bytes: &[u8]| (number(bytes), String::new());
        let mut labels: Vec<_> = match place {
            Place::Branches => peer.client.prepared_branches().iter().map(|xid| unlabelled(&xid.global_id)).collect(),
            Place::Notes => peer.client.notes(NOTE_PREFIX).iter().map(|(_, value)| unlabelled(value)).collect(),
            _ => look_at(place, &mut peer, node)?.iter().map(label).collect::<Checked<_>>()?,
        };
        labels.sort();
        view.extend((!labels.is_empty()).then_some((place, labels)));
    }
    Ok(view)
}

fn look_at(place: Place, peer: &mut Peer, node: &Node) -> Checked<Vec<Delivery>> {
    let mut request = Subscribe::new(address(&place.name()), u32::MAX);
    if place == Place::Jobs {
        request.destination = Address::new(AddressKind::TempQueue, "jobs");
        peer.client.create_destination(&request.destination)?;
        peer.client.send(scheduler_request("BROWSE", None, Some(request.destination.clone())).into())?;
    } else {
        request.retroactive = request.destination.kind.is_topic();
        request.browser = !request.retroactive;
    }
    peer.client.subscribe(&request)?;
    Ok(peer.receive(node))
}

/// A message is known by its body, which repeats its id, and a report by its correlation id.
pub fn label(delivery: &Delivery) -> Checked<Label> {
    if let Ok(Body::Bytes(body)) = delivery.message.body() {
        require(body.chunks(8).all(|chunk| chunk == &body[..8]), format_args!("a body is damaged: {delivery:?}"))?;
        return Ok((number(&body), String::new()));
    }
    let headers = delivery.message.headers().expect("the broker made it");
    let id = headers.correlation_id.as_deref().and_then(|id| id.rsplit(':').next()?.parse().ok());
    let fate = headers.properties.get("AMQ_REPORT").and_then(Value::as_str);
    Ok((id.unwrap_or_default(), fate.unwrap_or("neither a message nor a report").to_owned()))
}

fn number(bytes: &[u8]) -> u64 {
    u64::from_be_bytes(*bytes.first_chunk().expect("the simulation wrote it"))
}
