//! Transactions.

use trunkline_client::{Message, Mode, Result, Source};

use crate::support::{Scene, cases, send, words};

cases![
    sends_take_effect_at_the_commit,
    a_rollback_redelivers_and_a_commit_consumes,
    a_transaction_outlives_its_producer_and_consumer,
    closing_rolls_back,
];

async fn sends_take_effect_at_the_commit(scene: Scene) -> Result<()> {
    let (session, mut subscriber) =
        (scene.connection.session(Mode::Transacted), scene.session.consumer(&scene.topic).await?);
    send(&session, &scene.queue, "dropped").await?;
    session.rollback()?;
    send(&session, &scene.queue, "a b").await?;
    send(&session, &scene.topic, "c").await?;
    assert_eq!([scene.left().await?, scene.rest(&mut subscriber).await?], ["", ""]);
    session.commit().await?;
    session.commit().await?;
    assert_eq!([scene.left().await?, scene.rest(&mut subscriber).await?], ["a b", "c"]);
    Ok(())
}

async fn a_rollback_redelivers_and_a_commit_consumes(scene: Scene) -> Result<()> {
    scene.send(&scene.queue, "a b c d e f g").await?;
    let (connection, session) = scene.join(Mode::Transacted).await?;
    let mut consumer = session.consumer(Source::new(&scene.queue).prefetch(2)).await?;
    assert_eq!(words(&mut consumer, 4).await?, "a b c d");
    session.rollback()?;
    for expected in ["a* b* c*", "d* e f"] {
        assert_eq!(words(&mut consumer, 3).await?, expected);
        session.commit().await?;
    }
    connection.close().await?;
    assert_eq!(scene.left().await?, "g");
    Ok(())
}

async fn a_transaction_outlives_its_producer_and_consumer(scene: Scene) -> Result<()> {
    scene.send(&scene.queue, "request").await?;
    let (session, mut subscriber) =
        (scene.connection.session(Mode::Transacted), scene.session.consumer(&scene.topic).await?);
    let mut consumer = session.consumer(&scene.queue).await?;
    assert_eq!(words(&mut consumer, 1).await?, "request");
    consumer.close().await?;
    session.producer(&scene.topic).await?.send(&Message::new("result")).await?;
    session.commit().await?;
    assert_eq!([scene.left().await?, scene.rest(&mut subscriber).await?], ["", "result"]);
    Ok(())
}

async fn closing_rolls_back(scene: Scene) -> Result<()> {
    scene.send(&scene.queue, "a b").await?;
    let session = scene.connection.session(Mode::Transacted);
    let mut consumer = session.consumer(&scene.queue).await?;
    assert_eq!(words(&mut consumer, 1).await?, "a");
    send(&session, &scene.queue, "dropped").await?;
    session.close().await?;
    assert_eq!(scene.left().await?, "a* b");
    Ok(())
}
