//! `failover:` through a relay that cuts its connections, in front of a real broker.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use tokio::io::{AsyncReadExt, copy};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use trunkline_client::{Connection, ErrorKind, Message, Mode, Result, Source};

use crate::support::{Scene, cases, send, take, word, words};

cases![no_message_is_lost_or_repeated, all_that_was_open_is_restored, a_transaction_consumes_each_message_once,];

struct Relay {
    url: String,
    cut: Arc<Notify>,
    accepted: Arc<AtomicU32>,
}

impl Relay {
    /// Each connection is cut once about `budget_bytes` have gone either way, with the rest lost.
    async fn start(scene: &Scene, budget_bytes: u64) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("failover:(tcp://{})?maxReconnectDelay=20", listener.local_addr().unwrap());
        let relay = Self { url, cut: Arc::default(), accepted: Arc::default() };
        let (cut, accepted, broker) = (relay.cut.clone(), relay.accepted.clone(), scene.url.replace("tcp://", ""));
        tokio::spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let budget_bytes = budget_bytes + u64::from(accepted.fetch_add(1, Relaxed)) * 997;
                let mut far = TcpStream::connect(&broker).await.unwrap();
                near.set_nodelay(true).and(far.set_nodelay(true)).unwrap();
                let ((from_near, mut to_near), (from_far, mut to_far)) = (near.split(), far.split());
                let (mut from_near, mut from_far) = (from_near.take(budget_bytes), from_far.take(budget_bytes));
                tokio::select! {
                    _ = copy(&mut from_near, &mut to_far) => {}
                    _ = copy(&mut from_far, &mut to_near) => {}
                    () = cut.notified() => {}
                }
            }
        });
        relay
    }
}

async fn no_message_is_lost_or_repeated(scene: Scene) -> Result<()> {
    const COUNT: usize = 400;
    let (sending, receiving) = (Relay::start(&scene, 5000).await, Relay::start(&scene, 8000).await);
    let (sender, receiver) = (Connection::connect(&sending.url).await?, Connection::connect(&receiving.url).await?);
    let (producer, mut confirmations) = (sender.session(Mode::Auto).producer(&scene.queue).await?, Vec::new());
    for number in 0..COUNT {
        confirmations.push(producer.send_pipelined(&Message::new(number.to_string())).await?);
    }
    for confirmation in confirmations {
        confirmation.await?;
    }
    let mut consumer = receiver.session(Mode::Auto).consumer(Source::new(&scene.queue).prefetch(20)).await?;
    let received = scene.rest(&mut consumer).await?.replace('*', "");
    assert_eq!(received, Vec::from_iter((0..COUNT).map(|number| number.to_string())).join(" "));
    assert!(sending.accepted.load(Relaxed) > 2 && receiving.accepted.load(Relaxed) > 2);
    Ok(())
}

async fn all_that_was_open_is_restored(scene: Scene) -> Result<()> {
    let relay = Relay::start(&scene, 1 << 30).await;
    let connection = Connection::builder(&relay.url).client_id(&scene.name).connect().await?;
    let (session, transacted) = (connection.session(Mode::Individual), connection.session(Mode::Transacted));
    let (temporary, mut consumer) = (connection.temporary_queue().await?, session.consumer(&scene.queue).await?);
    let mut replies = session.consumer(Source::new(&temporary).prefetch(0)).await?;
    let mut durable = session.consumer(Source::new(&scene.topic).durable("d")).await?;
    assert!(replies.try_receive()?.is_none());
    scene.send(&scene.queue, "a b").await?;
    let held = take(&mut consumer, 2).await?;
    send(&transacted, &scene.topic, "committed").await?;

    relay.cut.notify_one();
    held[0].acknowledge()?;
    while relay.accepted.load(Relaxed) < 2 {
        send(&session, &scene.topic.to_string().replace("://", "://probe.").parse()?, "probe").await?;
    }
    transacted.commit().await?;
    send(&session, &temporary, "reply").await?;
    assert_eq!([words(&mut replies, 1).await?, words(&mut durable, 1).await?], ["reply", "committed"]);
    // The application still has the second message, so it is not shown again.
    assert_eq!(scene.rest(&mut consumer).await?, "");
    session.acknowledge()?;
    connection.close().await?;
    assert_eq!(scene.left().await?, "");
    Ok(())
}

async fn a_transaction_consumes_each_message_once(scene: Scene) -> Result<()> {
    let expected = Vec::from_iter((0..60).map(|number| number.to_string())).join(" ");
    let mut results = scene.session.consumer(&scene.topic).await?;
    scene.send(&scene.queue, &expected).await?;
    let relay = Relay::start(&scene, 3000).await;
    let connection = Connection::builder(&relay.url).max_redeliveries(None).connect().await?;
    let session = connection.session(Mode::Transacted);
    let (mut consumer, topic) = (session.consumer(Source::new(&scene.queue).prefetch(5)).await?, scene.topic.clone());
    let moving = async {
        loop {
            send(&session, &topic, word(&consumer.receive().await?).trim_end_matches('*')).await?;
            match session.commit().await {
                Err(error) if !matches!(error.kind(), ErrorKind::RolledBack | ErrorKind::InDoubt) => return Err(error),
                _ => {}
            }
        }
    };
    let moved = tokio::select! {
        moved = words(&mut results, 60) => moved?,
        failed = moving => return failed,
    };
    let mut numbers = Vec::from_iter(moved.split(' '));
    numbers.sort_by_key(|number| number.parse::<u32>().unwrap());
    assert_eq!(numbers.join(" "), expected);
    assert!(relay.accepted.load(Relaxed) > 2);
    Ok(())
}
