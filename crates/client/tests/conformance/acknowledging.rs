//! The acknowledgement modes, redelivery and dead letters.

use std::time::{Duration, Instant};

use trunkline_client::{Connection, Destination, ErrorKind, Message, Mode, Result, Source};

use crate::support::{Scene, cases, fails, take, words};

cases![
    automatic_modes_acknowledge_only_what_was_received,
    client_mode_acknowledges_all_up_to_a_delivery,
    individual_mode_acknowledges_one_delivery,
    unacknowledged_messages_do_not_stop_the_flow,
    recovery_redelivers_in_order,
    a_dropped_connection_gives_its_messages_back,
    rejected_and_exhausted_messages_are_dead_letters,
];

async fn automatic_modes_acknowledge_only_what_was_received(scene: Scene) -> Result<()> {
    for mode in [Mode::Auto, Mode::DupsOk] {
        scene.send(&scene.queue, "a b c").await?;
        let (connection, session) = scene.join(mode).await?;
        let mut consumer = session.consumer(&scene.queue).await?;
        assert_eq!(words(&mut consumer, 2).await?, "a b");
        connection.close().await?;
        assert_eq!(scene.left().await?, "c");
    }
    Ok(())
}

async fn client_mode_acknowledges_all_up_to_a_delivery(scene: Scene) -> Result<()> {
    scene.send(&scene.queue, "a b c d").await?;
    let (connection, session) = scene.join(Mode::Client).await?;
    let mut consumer = session.consumer(&scene.queue).await?;
    let deliveries = take(&mut consumer, 3).await?;
    deliveries[1].acknowledge()?;
    deliveries[0].acknowledge()?;
    connection.close().await?;
    fails(deliveries[2].acknowledge(), ErrorKind::Closed)?;
    assert_eq!(scene.left().await?, "c* d");
    Ok(())
}

async fn individual_mode_acknowledges_one_delivery(scene: Scene) -> Result<()> {
    scene.send(&scene.queue, "a b c d e").await?;
    let mut consumer = scene.connection.session(Mode::Individual).consumer(&scene.queue).await?;
    let deliveries = take(&mut consumer, 4).await?;
    deliveries[1].acknowledge()?;
    deliveries[2].acknowledge()?;
    consumer.close().await?;
    assert_eq!(scene.left().await?, "a* d* e");
    Ok(())
}

async fn unacknowledged_messages_do_not_stop_the_flow(scene: Scene) -> Result<()> {
    for destination in [&scene.queue, &scene.topic] {
        let session = scene.connection.session(Mode::Client);
        let mut consumer = session.consumer(Source::new(destination).prefetch(2)).await?;
        scene.send(destination, "a b c d e f g").await?;
        assert_eq!(words(&mut consumer, 7).await?, "a b c d e f g");
        session.acknowledge()?;
        session.close().await?;
    }
    assert_eq!(scene.left().await?, "");
    Ok(())
}

async fn recovery_redelivers_in_order(scene: Scene) -> Result<()> {
    let (delay, builder) = (Duration::from_millis(100), Connection::builder(&scene.url));
    let connection = builder.redelivery_delay(delay).connect().await?;
    let session = connection.session(Mode::Client);
    scene.send(&scene.queue, "a b c d").await?;
    let mut consumer = session.consumer(&scene.queue).await?;
    let first = take(&mut consumer, 3).await?;
    first[0].acknowledge()?;
    let start = Instant::now();
    session.recover()?;
    assert_eq!(consumer.receive().await?.delivery_count(), 2);
    assert!(start.elapsed() >= delay);
    assert_eq!(words(&mut consumer, 2).await?, "c* d");
    session.acknowledge()?;
    connection.close().await?;
    assert_eq!(scene.left().await?, "");
    Ok(())
}

async fn a_dropped_connection_gives_its_messages_back(scene: Scene) -> Result<()> {
    scene.send(&scene.queue, "a").await?;
    let (connection, session) = scene.join(Mode::Client).await?;
    let (ended, mut consumer) = (connection.ended(), session.consumer(&scene.queue).await?);
    drop((connection, session));
    assert_eq!(words(&mut consumer, 1).await?, "a");
    drop(consumer);
    assert_eq!(ended.await.kind(), ErrorKind::Closed);
    assert_eq!(scene.left().await?, "a*");
    Ok(())
}

async fn rejected_and_exhausted_messages_are_dead_letters(scene: Scene) -> Result<()> {
    let own = Source::new(&Destination::queue("ActiveMQ.DLQ")).selector(format!("scene = '{}'", scene.name));
    let mut dead_letters = scene.session.consumer(own).await?;
    let connection = Connection::builder(&scene.url).max_redeliveries(Some(1)).connect().await?;
    let session = connection.session(Mode::Individual);
    let mut consumer = session.consumer(&scene.queue).await?;
    for text in ["unwanted", "failing"] {
        scene.session.send(&scene.queue, &Message::new(text).with_property("scene", &*scene.name)).await?;
    }
    let unwanted = consumer.receive().await?;
    unwanted.reject("not today")?;
    fails(unwanted.reject("again"), ErrorKind::InvalidState)?;
    for expected in ["failing", "failing*"] {
        assert_eq!(words(&mut consumer, 1).await?, expected);
        session.recover()?;
    }
    for (text, cause) in [("unwanted", "not today"), ("failing", "limit of 1 redeliveries")] {
        let letter = dead_letters.receive().await?;
        assert_eq!(letter.body().as_text(), Some(text));
        assert!(letter.property_as::<String>("dlqDeliveryFailureCause")?.contains(cause));
    }
    assert_eq!(scene.rest(&mut consumer).await?, "");
    connection.close().await
}
