//! Which messages reach whom, in what order and when.

use std::time::{Duration, Instant, SystemTime};

use futures_util::StreamExt;
use trunkline_client::{ErrorKind, Message, Mode, Result, Source, blocking};

use crate::support::{PATIENCE, Scene, cases, close_with_leftovers, fails, word, words};

cases![
    pipelined_sends_are_confirmed_and_keep_their_order,
    a_selector_leaves_the_rest,
    a_higher_priority_goes_first,
    an_expired_message_is_skipped,
    a_delayed_message_waits,
    with_no_prefetch_nothing_is_hoarded,
    a_browser_takes_nothing,
    requests_get_their_own_replies,
    a_temporary_queue_is_its_connections,
    closing_ends_streams_and_refuses_sends,
    the_blocking_api_does_the_same,
];

async fn pipelined_sends_are_confirmed_and_keep_their_order(scene: Scene) -> Result<()> {
    let (other, session) = scene.join(Mode::DupsOk).await?;
    let mut consumer = session.consumer(Source::new(&scene.queue).prefetch(64)).await?;
    let producer = scene.session.producer(&scene.queue).await?;
    for is_persistent in [false, true] {
        let mut confirmations = Vec::new();
        for number in 0..300 {
            let message = Message::new(number.to_string()).with_persistence(is_persistent);
            confirmations.push(producer.send_pipelined(&message).await?);
        }
        for (number, confirmation) in confirmations.into_iter().enumerate() {
            let delivery = consumer.receive().await?;
            assert_eq!((word(&delivery), delivery.message_id()), (number.to_string(), confirmation.message_id()));
            confirmation.await?;
        }
    }
    other.close().await?;
    assert_eq!(scene.left().await?, "");
    Ok(())
}

async fn a_selector_leaves_the_rest(scene: Scene) -> Result<()> {
    for (text, size) in [("small", 1), ("large", 9), ("tiny", 0), ("huge", 99)] {
        scene.session.send(&scene.queue, &Message::new(text).with_property("size", size)).await?;
    }
    let mut consumer = scene.session.consumer(Source::new(&scene.queue).selector("size > 5 OR marker")).await?;
    assert_eq!(scene.rest(&mut consumer).await?, "large huge");
    consumer.close().await?;
    assert_eq!(scene.left().await?, "small tiny");
    Ok(())
}

async fn a_higher_priority_goes_first(scene: Scene) -> Result<()> {
    for (text, priority) in [("low", 1), ("high", 9), ("middle", 5)] {
        scene.session.send(&scene.queue, &Message::new(text).with_priority(priority)).await?;
    }
    assert_eq!(words(&mut scene.session.consumer(&scene.queue).await?, 3).await?, "high middle low");
    Ok(())
}

async fn an_expired_message_is_skipped(scene: Scene) -> Result<()> {
    let (lifetime, mut consumer) = (Duration::from_millis(200), scene.session.consumer(&scene.queue).await?);
    scene.session.send(&scene.queue, &Message::new("stale").with_time_to_live(lifetime)).await?;
    scene.session.send(&scene.queue, &Message::new("fresh").with_time_to_live(PATIENCE)).await?;
    let expired_at = SystemTime::now() + lifetime + Duration::from_millis(2);
    while let Ok(left) = expired_at.duration_since(SystemTime::now()) {
        tokio::time::sleep(left).await;
    }
    assert_eq!(scene.rest(&mut consumer).await?, "fresh");
    Ok(())
}

async fn a_delayed_message_waits(scene: Scene) -> Result<()> {
    let (start, mut consumer) = (Instant::now(), scene.session.consumer(&scene.queue).await?);
    scene.session.send(&scene.queue, &Message::new("later").with_delay(Duration::from_millis(1500))).await?;
    assert_eq!(words(&mut consumer, 1).await?, "later");
    // ActiveMQ counts from the start of the second.
    assert!(start.elapsed() > Duration::from_millis(499));
    Ok(())
}

async fn with_no_prefetch_nothing_is_hoarded(scene: Scene) -> Result<()> {
    let mut first = scene.session.consumer(Source::new(&scene.queue).prefetch(0)).await?;
    let mut second = scene.session.consumer(Source::new(&scene.queue).prefetch(0)).await?;
    scene.send(&scene.queue, "a b c d").await?;
    assert_eq!(
        [words(&mut first, 1).await?, words(&mut second, 2).await?, words(&mut first, 1).await?],
        ["a", "b c", "d"]
    );
    Ok(())
}

async fn a_browser_takes_nothing(scene: Scene) -> Result<()> {
    assert!(scene.session.browser(&scene.queue).await?.browse().await?.is_none());
    scene.send(&scene.queue, "a b c d e").await?;
    let browser = scene.session.browser(Source::new(&scene.queue).prefetch(2)).await?;
    assert_eq!(browser.map(|delivery| word(&delivery.unwrap())).collect::<String>().await, "abcde");
    assert_eq!(scene.left().await?, "a b c d e");
    Ok(())
}

async fn requests_get_their_own_replies(scene: Scene) -> Result<()> {
    let (responder, session) = scene.join(Mode::Auto).await?;
    let mut requests = session.consumer(&scene.queue).await?;
    let requester = scene.connection.requester(&scene.queue).await?;
    let respond = async {
        for request in [requests.receive().await?, requests.receive().await?].iter().rev() {
            session.reply(request, Message::new(word(request).to_uppercase())).await?;
        }
        Ok(())
    };
    let ask = |text: &str| requester.request(Message::new(text), PATIENCE);
    let (first, second, ()) = tokio::try_join!(ask("a"), ask("b"), respond)?;
    assert_eq!([word(&first), word(&second)], ["A", "B"]);
    fails(requester.request(Message::new("c"), Duration::from_millis(20)).await, ErrorKind::Timeout)?;
    responder.close().await
}

async fn a_temporary_queue_is_its_connections(scene: Scene) -> Result<()> {
    let (owner, session) = scene.join(Mode::Auto).await?;
    for temporary in [owner.temporary_queue().await?, owner.temporary_topic().await?] {
        let mut consumer = session.consumer(&temporary).await?;
        fails(scene.session.consumer(&temporary).await, ErrorKind::InvalidDestination)?;
        scene.send(&temporary.to_string().parse()?, "a").await?;
        assert_eq!(words(&mut consumer, 1).await?, "a");
        fails(temporary.delete().await, ErrorKind::Refused)?;
        consumer.close().await?;
        temporary.delete().await?;
    }
    owner.close().await
}

async fn closing_ends_streams_and_refuses_sends(scene: Scene) -> Result<()> {
    let (connection, session) = scene.join(Mode::Auto).await?;
    let (mut consumer, producer) = (session.consumer(&scene.topic).await?, session.producer(&scene.queue).await?);
    let unawaited = producer.send_pipelined(&Message::new("a")).await?;
    let (end, closed) = tokio::join!(consumer.next(), session.close());
    assert!(closed.is_ok() && end.is_none());
    fails(producer.send(&Message::new("b")).await, ErrorKind::Closed)?;
    let mut consumer = connection.session(Mode::Auto).consumer(&scene.topic).await?;
    let (end, closed) = tokio::join!(consumer.receive(), close_with_leftovers(&connection));
    closed.and(unawaited.await).and(fails(end, ErrorKind::Closed))?;
    assert_eq!(connection.ended().await.kind(), ErrorKind::Closed);
    Ok(())
}

async fn the_blocking_api_does_the_same(scene: Scene) -> Result<()> {
    let (url, queue) = (scene.url.clone(), scene.queue.clone());
    let exchange = move || {
        let connection = blocking::Connection::connect(url)?;
        let session = connection.session(Mode::Client);
        let (producer, mut consumer) = (session.producer(&queue)?, session.consumer(&queue)?);
        assert!(consumer.receive_timeout(Duration::from_millis(10))?.is_none());
        producer.send(&Message::new("a"))?;
        producer.send_pipelined(&Message::new("b"))?.wait()?;
        assert_eq!(consumer.by_ref().take(2).map(|delivery| word(&delivery.unwrap())).collect::<String>(), "ab");
        session.acknowledge()?;
        let waiting = std::thread::spawn(move || consumer.next().is_none());
        connection.close().map(|()| assert!(waiting.join().unwrap()))
    };
    tokio::task::spawn_blocking(exchange).await.unwrap()?;
    assert_eq!(scene.left().await?, "");
    Ok(())
}
