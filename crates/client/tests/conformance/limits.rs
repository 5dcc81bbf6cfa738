//! The client's own bounds, each met and then passed.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::io::{AsyncReadExt, BufReader};
use trunkline_client::{Body, Connection, Destination, ErrorKind, Message, Mode, Producer, Session, Value};
use trunkline_openwire::{Response, WireFormatInfo};

use crate::scripted::{Broker, listen, start_at};
use crate::server::Server;

const MB: usize = 1 << 20;

/// No keep-alive comes between the frames that the tests count.
async fn start(scheme: &str, mode: Mode) -> (Broker, Connection, Session, Producer) {
    let ((listener, url), queue) = (listen().await, Destination::queue("q"));
    let offer = WireFormatInfo { max_inactivity_ms: 0, ..WireFormatInfo::default() };
    let (mut broker, connection, session) = start_at(&format!("{scheme}{url}"), &listener, offer, mode).await;
    let producer = tokio::join!(session.producer(&queue), broker.confirm()).0.unwrap();
    (broker, connection, session, producer)
}

async fn assert_unconfirmed_max(scheme: &str, count: usize, size_bytes: usize) {
    let (mut broker, _connection, _session, producer) = start(scheme, Mode::Auto).await;
    let message = Message::new(vec![0; size_bytes]);
    let sending = async {
        for _ in 0..count {
            drop(producer.send_pipelined(&message).await.unwrap());
        }
    };
    let reading = async {
        let (correlation_id, mut frame) = (broker.next().await.command_id, vec![0; size_bytes + 1000]);
        let mut socket = BufReader::new(&mut broker.socket);
        for _ in 1..count {
            let frame_bytes = socket.read_u32().await.unwrap() as usize;
            socket.read_exact(&mut frame[..frame_bytes]).await.unwrap();
        }
        Response { correlation_id }
    };
    let first = tokio::join!(sending, reading).1;
    assert!(producer.send_pipelined(&message).now_or_never().is_none());
    broker.send(first).await;
    drop(producer.send_pipelined(&message).await.unwrap());
}

#[tokio::test]
async fn a_send_waits_while_65_536_are_unconfirmed() {
    assert_unconfirmed_max("", 65_536, 0).await;
}

#[tokio::test]
async fn with_failover_a_send_waits_while_64_megabytes_are_unconfirmed() {
    assert_unconfirmed_max("failover:", 64, MB).await;
}

#[tokio::test]
async fn a_send_waits_while_256_kilobytes_are_unwritten() {
    let (_broker, _connection, _session, producer) = start("", Mode::Auto).await;
    // The socket's task is on this thread, so it does not run meanwhile.
    let message = Message::new(vec![0; 16 << 10]);
    assert_eq!((0..99).map_while(|_| producer.send_pipelined(&message).now_or_never()).count(), 16);
}

#[tokio::test]
async fn closing_fails_after_fifteen_seconds() {
    let (_broker, connection, _session, _producer) = start("", Mode::Auto).await;
    tokio::time::pause();
    let start = tokio::time::Instant::now();
    assert!(connection.close().await.unwrap_err().to_string().contains("closing took more than 15s"));
    assert!((Duration::from_secs(15)..Duration::from_secs(16)).contains(&start.elapsed()), "{:?}", start.elapsed());
}

#[tokio::test]
async fn values_that_nest_64_deep_arrive_and_deeper_ones_are_refused() {
    let (server, queue) = (Server::start().await, Destination::queue("nested"));
    let messages = |depth| {
        let value = (0..depth).fold(Value::from(1), |inner, _| Value::List(vec![inner]));
        [Message::new("").with_property("p", value.clone()), Message::new(Body::Map(vec![("k".into(), value)]))]
    };
    for url in [&*server.tcp, "vm://nested"] {
        let connection = Connection::connect(url).await.unwrap();
        let session = connection.session(Mode::Auto);
        let mut consumer = session.consumer(&queue).await.unwrap();
        for (deepest, deeper) in messages(64).into_iter().zip(messages(65)) {
            assert_eq!(session.send(&queue, &deeper).await.unwrap_err().kind(), ErrorKind::InvalidInput);
            session.send(&queue, &deepest).await.unwrap();
            assert_eq!(consumer.receive().await.unwrap().into_message(), deepest);
        }
        connection.close().await.unwrap();
    }
    server.stop().await;
}

#[tokio::test]
#[ignore = "takes half a gigabyte"]
async fn a_transaction_takes_512_megabytes_of_sends() {
    let (_broker, _connection, _session, producer) = start("", Mode::Transacted).await;
    let message = Message::new(vec![0; MB]);
    // Each counts as a little more than its body.
    for _ in 0..511 {
        producer.send(&message).await.unwrap();
    }
    assert_eq!(producer.send(&message).await.unwrap_err().kind(), ErrorKind::ResourceLimit);
    producer.send(&Message::new("what fits is still taken")).await.unwrap();
}

#[tokio::test]
#[ignore = "takes a gigabyte"]
async fn a_broker_with_no_directory_holds_nearly_a_gigabyte_and_takes_more_once_that_is_consumed() {
    let (connection, queue) =
        (Connection::connect("vm://full?memoryLimit=16MB").await.unwrap(), Destination::queue("q"));
    let (session, message, mut count) = (connection.session(Mode::Auto), Message::new(vec![7; MB]), 0);
    let refusal = loop {
        match session.send(&queue, &message).await {
            Ok(_) if count < 1024 => count += 1,
            outcome => break outcome.unwrap_err(),
        }
    };
    assert!(count >= 800 && refusal.kind() == ErrorKind::ResourceLimit, "after {count}: {refusal}");
    let mut consumer = session.consumer(&queue).await.unwrap();
    for _ in 0..count {
        assert!(consumer.receive().await.unwrap().body() == message.body());
    }
    let accepted = async {
        while session.send(&queue, &message).await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(crate::support::PATIENCE, accepted).await.unwrap();
}
