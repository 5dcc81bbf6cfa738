use fe2o3_amqp_types::definitions::{self, AmqpError, Handle, Role};
use fe2o3_amqp_types::messaging::{Accepted, DeliveryState, Modified, Outcome, Rejected, Released, Source, Target};
use fe2o3_amqp_types::performatives::{Attach, Disposition, Flow, Performative, Transfer};
use fe2o3_amqp_types::primitives::{Array, Symbol};
use fe2o3_amqp_types::transaction::{Declared, TransactionalState};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use trunkline_amqp::{Body, Frame, FrameError, put_frame};

use crate::{seeded, theirs};

fn any_role() -> impl Strategy<Value = Role> {
    prop_oneof![Just(Role::Sender), Just(Role::Receiver)]
}

fn any_state() -> impl Strategy<Value = DeliveryState> {
    let txn_id = || vec(any::<u8>(), 0..32);
    prop_oneof![
        Just(DeliveryState::Accepted(Accepted {})),
        Just(DeliveryState::Released(Released {})),
        option::of(".{0,200}").prop_map(|text| {
            DeliveryState::Rejected(Rejected { error: Some(definitions::Error::new(AmqpError::NotFound, text, None)) })
        }),
        // Our encoder writes false as null, which means the same.
        any::<[bool; 2]>().prop_map(|[failed, elsewhere]| DeliveryState::Modified(Modified {
            delivery_failed: failed.then_some(true),
            undeliverable_here: elsewhere.then_some(true),
            message_annotations: None,
        })),
        txn_id().prop_map(|id| DeliveryState::Declared(Declared { txn_id: id.into() })),
        txn_id().prop_map(|id| {
            DeliveryState::TransactionalState(TransactionalState {
                txn_id: id.into(),
                outcome: Some(Outcome::Accepted(Accepted {})),
            })
        }),
    ]
}

fn any_performative() -> impl Strategy<Value = Performative> {
    let numbers = || (any::<[u32; 3]>(), any::<[Option<u32>; 5]>(), any::<[bool; 4]>());
    let transfer = (numbers(), option::of(vec(any::<u8>(), 0..32)), option::of(any_state())).prop_map(
        |(([handle, ..], [delivery_id, message_format, ..], [more, resume, aborted, settled]), tag, state)| {
            Performative::Transfer(Transfer {
                handle: Handle(handle),
                delivery_id,
                delivery_tag: tag.map(Into::into),
                message_format,
                settled: Some(settled),
                more,
                rcv_settle_mode: None,
                state,
                resume,
                aborted,
                batchable: false,
            })
        },
    );
    let flow =
        numbers().prop_map(|(session, [next_incoming_id, handle, delivery_count, link_credit, available], flags)| {
            Performative::Flow(Flow {
                next_incoming_id,
                incoming_window: session[0],
                next_outgoing_id: session[1],
                outgoing_window: session[2],
                handle: handle.map(Handle),
                delivery_count,
                link_credit,
                available,
                drain: flags[0],
                echo: flags[1],
                properties: None,
            })
        });
    let disposition = (numbers(), any_role(), option::of(any_state())).prop_map(
        |(([first, ..], [last, ..], [settled, batchable, ..]), role, state)| {
            Performative::Disposition(Disposition { role, first, last, settled, state, batchable })
        },
    );
    let attach = (numbers(), any_role(), ".{0,200}", vec("[a-z-]{1,30}", 1..4), any::<Option<u64>>()).prop_map(
        |(([handle, ..], [initial_delivery_count, ..], [dynamic, ..]), role, name, names, max_message_size)| {
            let names: Array<Symbol> = names.into_iter().map(Symbol::from).collect();
            Performative::Attach(Attach {
                source: Some(Source::builder().address(name.clone()).capabilities(names.0.clone()).build().into()),
                target: Some(Box::new(Target::builder().dynamic(dynamic).build().into())),
                name,
                handle: Handle(handle),
                role,
                snd_settle_mode: Default::default(),
                rcv_settle_mode: Default::default(),
                unsettled: None,
                incomplete_unsettled: false,
                initial_delivery_count,
                max_message_size,
                offered_capabilities: None,
                desired_capabilities: Some(names),
                properties: None,
            })
        },
    );
    prop_oneof![transfer, flow, disposition, attach]
}

/// With an extended header, which a reader must skip.
fn framed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32 + 12).to_be_bytes(), &[3, 0, 1, 2], b"skip", body].concat()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_performative_survives_our_decoder_and_encoder(performative in any_performative()) {
        let (bytes, mut out) = (framed(&theirs(&performative)), Vec::new());
        prop_assert_eq!(Frame::decode(&bytes[..bytes.len() - 1], 4096), Ok(None));
        let frame = Frame::decode(&bytes, 4096).unwrap().unwrap();
        prop_assert_eq!((frame.channel, frame.size_bytes), (0x102, bytes.len()));
        // A round trip alone would pass with two fields swapped.
        match (&frame.body, &performative) {
            (Body::Transfer(ours, _), Performative::Transfer(sent)) => {
                prop_assert_eq!((ours.delivery_id, ours.settled, ours.aborted), (sent.delivery_id, sent.settled, sent.aborted));
                put_frame(&mut out, 7, ours, |_| {});
            }
            (Body::Flow(ours), Performative::Flow(sent)) => {
                prop_assert_eq!((ours.incoming_window, ours.link_credit, ours.drain), (sent.incoming_window, sent.link_credit, sent.drain));
                put_frame(&mut out, 7, ours, |_| {});
            }
            (Body::Disposition(ours), Performative::Disposition(sent)) => {
                prop_assert_eq!((ours.first, ours.last, ours.settled), (sent.first, sent.last, sent.settled));
                put_frame(&mut out, 7, ours, |_| {});
            }
            (Body::Attach(ours), Performative::Attach(sent)) => {
                let names: Vec<_> = sent.desired_capabilities.iter().flat_map(|names| names.iter()).map(Symbol::as_str).collect();
                prop_assert_eq!(ours.desired_capabilities.iter().collect::<Vec<_>>(), names);
                prop_assert_eq!(ours.source.unwrap().address, Some(sent.name.as_str()));
                put_frame(&mut out, 7, &**ours, |_| {});
            }
            _ => prop_assert!(false, "{:?} was read as {:?}", performative, frame.body),
        }
        prop_assert_eq!(&out[..8], [(out.len() as u32).to_be_bytes(), [2, 0, 0, 7]].concat());
        prop_assert_eq!(theirs(&serde_amqp::from_slice::<Performative>(&out[8..]).unwrap()), theirs(&performative));
    }

    #[test]
    fn a_damaged_body_is_an_error_of_that_frame_alone(
        performative in any_performative(),
        damage in vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let mut body = theirs(&performative);
        damage.into_iter().for_each(|(at, byte)| *at.get_mut(&mut body) = byte);
        let bytes = framed(&body);
        match Frame::decode(&bytes, 4096) {
            Ok(Some(frame)) => prop_assert_eq!(frame.size_bytes, bytes.len()),
            other => prop_assert!(matches!(other, Err(FrameError::Body(_)))),
        }
    }
}

#[test]
fn a_descriptor_may_be_a_name() {
    let bytes = framed(b"\0\xa3\x10amqp:detach:list\xc0\x04\x02\x52\x05\x41");
    let Body::Detach(detach) = Frame::decode(&bytes, 512).unwrap().unwrap().body else { panic!() };
    assert_eq!((detach.handle, detach.closed), (5, true));
}
