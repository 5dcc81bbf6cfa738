//! The suite over `dds://` and `discovery:dds://`, and what only peers do.

use std::time::{Duration, Instant};

use trunkline_client::discovery::Directory;
use trunkline_client::{Connection, Destination, ErrorKind, Message, Mode, Result, Source};

use crate::server::Server;
use crate::support::{PATIENCE, Scene, Target, cases, fails, send, words};

cases![
    a_transaction_of_two_senders_is_refused,
    a_subscriber_gets_a_transaction_whole,
    a_topics_messages_expire_and_wait_for_their_delay,
    closing_says_what_is_lost,
    a_directory_keeps_what_is_unacknowledged,
    a_temporary_queue_goes_with_its_connection,
    what_peers_cannot_do_is_refused,
];

/// Without multicast, a participant finds the first ten of its host. No case has more than three.
const SIDE_BY_SIDE: usize = 3;

fn url(domain: u32) -> String {
    format!("dds://{domain}?interfaces=127.0.0.1&multicast=false")
}

async fn start_announced(domain: u32) -> Server {
    let server = Server::start_in(Some(domain)).await;
    let brokers = tokio::task::spawn_blocking(move || Directory::open(&url(domain)).unwrap().wait(PATIENCE));
    assert_eq!(brokers.await.unwrap()[0].urls, [server.tcp.clone(), server.ssl.clone()]);
    server
}

#[tokio::test]
async fn dds() {
    let kept_by_a_broker = [
        "a_wildcard_covers_several_topics",
        "a_durable_subscription_collects_until_it_is_removed",
        "shared_subscribers_divide_a_topic",
        "a_shared_durable_subscription_outlasts_its_consumers",
    ];
    let target = Target::new(&url(220)).refusing(&kept_by_a_broker).side_by_side(SIDE_BY_SIDE);
    target.run([crate::cases(), CASES.to_vec()].concat()).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn dds_with_a_broker() {
    let server = start_announced(221).await;
    // All later connections expect whom this one knows.
    let first = Connection::connect(url(221)).await.unwrap();
    while first.unsubscribe("none").await.is_err_and(|error| error.kind() == ErrorKind::Unsupported) {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Target::new(&url(221)).side_by_side(SIDE_BY_SIDE - 1).run(crate::cases()).await;
    peers_and_clients_answer_each_other(&first, &server.tcp).await.unwrap();
    first.close().await.unwrap();
    server.stop().await;
}

#[tokio::test]
async fn a_subscription_waits_for_a_broker_that_the_peer_has_not_heard_yet() {
    let server = start_announced(223).await;
    let connection = Connection::connect(format!("{}&discoveryWait=0", url(223))).await.unwrap();
    connection.session(Mode::Auto).consumer(Source::new(&Destination::topic("t")).shared("s")).await.unwrap();
    connection.close().await.unwrap();
    server.stop().await;
}

#[tokio::test]
async fn discovery() {
    let server = start_announced(222).await;
    Target::new(&format!("discovery:{}", url(222))).side_by_side(SIDE_BY_SIDE).run(crate::cases()).await;
    server.stop().await;
}

async fn peers_and_clients_answer_each_other(peer: &Connection, broker_url: &str) -> Result<()> {
    let client = Connection::connect(broker_url).await?;
    for (asking, answering) in [(peer, &client), (&client, peer)] {
        let (asker, answerer) = (asking.session(Mode::Auto), answering.session(Mode::Auto));
        let questions = [Destination::queue("questions"), Destination::topic("questions")];
        for (question, reply_to) in
            questions.iter().zip([asking.temporary_queue().await?, asking.temporary_topic().await?])
        {
            let (mut requests, mut replies) = (answerer.consumer(question).await?, asker.consumer(&reply_to).await?);
            asker.send(question, &Message::new("ping").with_reply_to(reply_to.clone())).await?;
            answerer.reply(&requests.receive().await?, Message::new("pong")).await?;
            assert_eq!(words(&mut replies, 1).await?, "pong");
            requests.close().await?;
        }
    }
    client.close().await
}

async fn a_transaction_of_two_senders_is_refused(scene: Scene) -> Result<()> {
    let ((other, other_session), session) = (scene.join(Mode::Auto).await?, scene.connection.session(Mode::Transacted));
    let (mut consumer, mut subscriber) =
        (session.consumer(&scene.queue).await?, scene.session.consumer(&scene.topic).await?);
    for (sender, word) in [(&scene.session, "a"), (&other_session, "b")] {
        send(sender, &scene.queue, word).await?;
        assert_eq!(words(&mut consumer, 1).await?, word);
    }
    send(&session, &scene.topic, "dropped").await?;
    fails(session.commit().await, ErrorKind::Unsupported)?;
    for expected in ["a*", "b*"] {
        assert_eq!(words(&mut consumer, 1).await?, expected);
        session.commit().await?;
    }
    assert_eq!(scene.rest(&mut subscriber).await?, "");
    other.close().await
}

async fn a_subscriber_gets_a_transaction_whole(scene: Scene) -> Result<()> {
    let ((other, session), sender) = (scene.join(Mode::Auto).await?, scene.connection.session(Mode::Transacted));
    let mut subscriber = session.consumer(Source::new(&scene.topic).selector("number <> 1")).await?;
    for number in 0..40 {
        sender.send(&scene.topic, &Message::new(vec![0; 20_000]).with_property("number", number)).await?;
    }
    let receive = async {
        subscriber.receive().await?;
        (2..40).try_for_each(|number| {
            assert_eq!(subscriber.try_receive()?.unwrap().property_as::<i32>("number")?, number);
            Ok(())
        })
    };
    tokio::try_join!(sender.commit(), receive)?;
    other.close().await
}

async fn a_topics_messages_expire_and_wait_for_their_delay(scene: Scene) -> Result<()> {
    let (other, session) = scene.join(Mode::Auto).await?;
    let (mut subscriber, delay) = (session.consumer(&scene.topic).await?, Duration::from_millis(100));
    scene.session.send(&scene.topic, &Message::new("stale").with_time_to_live(delay / 4)).await?;
    let start = Instant::now();
    scene.session.send(&scene.topic, &Message::new("later").with_delay(delay)).await?;
    scene.connection.drain().await?;
    assert!(start.elapsed() >= delay - Duration::from_millis(1));
    assert_eq!(scene.rest(&mut subscriber).await?, "later");
    other.close().await
}

async fn closing_says_what_is_lost(scene: Scene) -> Result<()> {
    let (connection, session) = scene.join(Mode::Auto).await?;
    session.send(&scene.queue, &Message::new("stale").with_time_to_live(Duration::from_millis(10))).await?;
    fails(connection.drain().await, ErrorKind::Undelivered)?;
    send(&session, &scene.queue, "a b").await?;
    let error = connection.close().await.unwrap_err();
    assert!(error.kind() == ErrorKind::Undelivered && error.to_string().starts_with("2 messages"), "{error}");
    Ok(())
}

async fn a_directory_keeps_what_is_unacknowledged(scene: Scene) -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let url = format!("{}&data={}", scene.url, directory.path().display());
    let connection = Connection::connect(&url).await?;
    fails(Connection::connect(&url).await, ErrorKind::Refused)?;
    send(&connection.session(Mode::Auto), &scene.queue, "a b c").await?;
    let session = scene.connection.session(Mode::Client);
    let mut consumer = session.consumer(Source::new(&scene.queue).prefetch(0)).await?;
    consumer.receive().await?.acknowledge()?;
    assert_eq!(words(&mut consumer, 1).await?, "b");
    session.close().await?;
    connection.close().await?;

    let connection = Connection::connect(&url).await?;
    let mut consumer = scene.session.consumer(&scene.queue).await?;
    assert_eq!(words(&mut consumer, 2).await?, "b* c");
    connection.close().await
}

async fn a_temporary_queue_goes_with_its_connection(scene: Scene) -> Result<()> {
    let (owner, _) = scene.join(Mode::Auto).await?;
    let temporary = owner.temporary_queue().await?;
    scene.send(&temporary, "unread").await?;
    owner.close().await?;
    scene.connection.drain().await?;
    fails(scene.send(&temporary, "late").await, ErrorKind::InvalidDestination)
}

async fn what_peers_cannot_do_is_refused(scene: Scene) -> Result<()> {
    let (session, plain) = (&scene.session, Message::new(""));
    let unsupported = [
        Connection::builder(&scene.url).login("ann", "secret").connect().await.map(drop),
        session.send(&Destination::queue("a,b"), &plain).await.map(drop),
        session.producer(&Destination::topic("a.>")).await.map(drop),
        session.consumer(&Destination::queue("a.*")).await.map(drop),
        session.send(&scene.queue, &plain.clone().with_property("AMQ_SCHEDULED_CRON", "* * * * *")).await.map(drop),
        scene.connection.unsubscribe("d").await,
    ];
    assert_eq!(unsupported.map(|outcome| outcome.map_err(|error| error.kind())), [Err(ErrorKind::Unsupported); 6]);
    fails(session.send(&scene.topic, &plain.clone().with_correlation_id("a\0")).await, ErrorKind::InvalidInput)?;
    for name in [Destination::queue("a\0b"), Destination::topic("x".repeat(247))] {
        fails(session.send(&name, &plain).await, ErrorKind::InvalidDestination)?;
        fails(session.consumer(&name).await, ErrorKind::InvalidDestination)?;
    }
    for url in ["dds://", "dds://233", "dds://0?lease=1", "dds://0?interfaces=nowhere0", "discovery:tcp://a:1"] {
        fails(Connection::connect(url).await, ErrorKind::InvalidUrl)?;
    }
    Ok(())
}
