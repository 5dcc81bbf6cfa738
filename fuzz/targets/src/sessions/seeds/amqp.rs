use trunkline_amqp::*;
use trunkline_message::Address;

use crate::input::{join, step};
use crate::node::START_MS;
use crate::sessions::RAW;

fn frame<'a>(body: &impl Composite<'a>, payload: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    put_frame(&mut bytes, 0, body, |out| out.extend(payload));
    step(0, &bytes[4..])
}

fn transfer<'a>(handle: u32, id: u32) -> Transfer<'a> {
    Transfer { handle, delivery_id: Some(id), delivery_tag: Some(b"t"), ..Default::default() }
}

fn control<'a>(id: u32, request: &impl Composite<'a>) -> Vec<u8> {
    const AMQP_VALUE: u64 = 0x77;
    let mut payload = Vec::new();
    payload.put_descriptor(AMQP_VALUE);
    request.encode(&mut payload);
    frame(&transfer(2, id), &payload)
}

fn conversation(index: usize, payload: &[u8]) -> Vec<u8> {
    let capabilities = Symbols::Listed([&["queue"][..], &["topic"], &["topic", "shared", "global"]][index % 3]);
    let filters = Filters::new(Some("k IS NULL"), false);
    let (address, durable, filter) = (Some("q"), Some(index as u32 % 2), filters.applied.encoded());
    let source = Source { address, durable, capabilities, filter, ..Default::default() };
    let sender = |name, handle, target| Attach {
        name,
        handle,
        source: Some(Source::default()),
        target: Some(target),
        initial_delivery_count: Some(0),
        ..Default::default()
    };
    let receiver = Attach { name: "r", handle: 1, role: Role::Receiver, source: Some(source), ..Default::default() };
    let windows = Flow { next_incoming_id: Some(0), incoming_window: 9, outgoing_window: 9, ..Default::default() };
    let credit = Flow { handle: Some(1), delivery_count: Some(0), link_credit: Some(5), ..windows };
    let txn_id = &1_u64.to_be_bytes();
    let transacted = |outcome| Some(DeliveryState::Transactional(TransactionalState { txn_id, outcome }));
    let settle = |first, state| Disposition { role: Role::Receiver, first, settled: true, state, ..Default::default() };
    let outcomes = [
        Outcome::Released(Released {}),
        Outcome::Rejected(Rejected::default()),
        Outcome::Modified(Modified { delivery_failed: true, undeliverable_here: true, ..Default::default() }),
    ];
    let (early, late) = payload.split_at(payload.len() / 2);
    let sasl = [
        step(RAW, SASL_HEADER),
        frame(&SaslInit { mechanism: Symbol("PLAIN"), initial_response: Some(b"\0u\0p"), hostname: None }, &[]),
    ];
    let open =
        Open { container_id: "c", max_frame_size: Some(512), idle_time_out_ms: Some(9000), ..Default::default() };
    let steps = [
        step(RAW, AMQP_HEADER),
        frame(&open, &[]),
        frame(&Begin { incoming_window: 9, outgoing_window: 9, ..Default::default() }, &[]),
        frame(&sender("s", 0, TargetKind::Node(Target { address, capabilities, ..Default::default() })), &[]),
        frame(&receiver, &[]),
        frame(&credit, &[]),
        frame(&transfer(0, 0), payload),
        frame(&settle(0, Some(DeliveryState::Outcome(outcomes[index % 3]))), &[]),
        frame(&sender("c", 2, TargetKind::Coordinator(Coordinator::default())), &[]),
        control(1, &Declare::default()),
        frame(&Transfer { more: Some(true), state: transacted(None), ..transfer(0, 2) }, early),
        frame(&Transfer { state: transacted(None), ..Default::default() }, late),
        frame(&settle(1, transacted(Some(Outcome::Accepted(Accepted {})))), &[]),
        control(3, &Discharge { txn_id, fail: false }),
        frame(&sender("d", 3, TargetKind::Node(Target { dynamic: true, ..Default::default() })), &[]),
        frame(&Flow { drain: true, ..credit }, &[]),
        frame(&Detach { handle: 1, closed: index > 3, error: None }, &[]),
        frame(&End::default(), &[]),
        frame(&Close::default(), &[]),
    ];
    join(sasl.into_iter().filter(|_| index == 0).chain(steps))
}

pub fn all() -> Vec<Vec<u8>> {
    let seed = |(index, message)| {
        let mut payload = Vec::new();
        put_message(&mut payload, &message, 0, START_MS).expect("it fits AMQP");
        conversation(index, &payload)
    };
    super::messages(&Address::queue("q")).into_iter().enumerate().map(seed).collect()
}
