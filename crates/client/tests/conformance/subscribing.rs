//! Topics and their subscriptions.

use trunkline_client::{Connection, Destination, ErrorKind, Message, Mode, Result, Source};

use crate::support::{Scene, cases, fails, send, words};

cases![
    each_subscriber_gets_what_is_sent_while_it_is_there,
    a_wildcard_covers_several_topics,
    no_local_leaves_out_the_own_connection,
    a_durable_subscription_collects_until_it_is_removed,
    shared_subscribers_divide_a_topic,
    a_shared_durable_subscription_outlasts_its_consumers,
];

async fn each_subscriber_gets_what_is_sent_while_it_is_there(scene: Scene) -> Result<()> {
    scene.send(&scene.topic, "early").await?;
    let (connection, session) = scene.join(Mode::Auto).await?;
    let mut all = session.consumer(&scene.topic).await?;
    let mut urgent = session.consumer(Source::new(&scene.topic).selector("JMSType = 'urgent' OR marker")).await?;
    scene.send(&scene.topic, "a").await?;
    scene.session.send(&scene.topic, &Message::new("b").with_message_type("urgent")).await?;
    assert_eq!([scene.rest(&mut all).await?, scene.rest(&mut urgent).await?], ["a b", "b"]);
    connection.close().await
}

async fn a_wildcard_covers_several_topics(scene: Scene) -> Result<()> {
    let topic = |last: &str| Destination::topic(format!("{}.{last}", scene.name));
    let mut consumer = scene.session.consumer(&topic("*")).await?;
    for last in ["north", "south"] {
        scene.send(&topic(last), last).await?;
        assert_eq!(consumer.receive().await?.destination(), &topic(last));
    }
    Ok(())
}

async fn no_local_leaves_out_the_own_connection(scene: Scene) -> Result<()> {
    let (connection, session) = scene.join(Mode::Auto).await?;
    let mut consumer = session.consumer(Source::new(&scene.topic).no_local()).await?;
    send(&session, &scene.topic, "own").await?;
    scene.send(&scene.topic, "foreign").await?;
    assert_eq!(scene.rest(&mut consumer).await?, "foreign");
    connection.close().await
}

async fn a_durable_subscription_collects_until_it_is_removed(scene: Scene) -> Result<()> {
    let (builder, source) =
        (Connection::builder(&scene.url).client_id(&scene.name), Source::new(&scene.topic).durable("d"));
    let connection = builder.clone().connect().await?;
    let _consumer = connection.session(Mode::Auto).consumer(source.clone()).await?;
    connection.close().await?;
    scene.send(&scene.topic, "a b").await?;

    let connection = builder.connect().await?;
    let session = connection.session(Mode::Auto);
    let mut consumer = session.consumer(source.clone()).await?;
    assert_eq!(scene.rest(&mut consumer).await?, "a b");
    fails(session.consumer(source.clone()).await, ErrorKind::Refused)?;
    fails(connection.unsubscribe("d").await, ErrorKind::Refused)?;
    consumer.close().await?;
    scene.send(&scene.topic, "dropped").await?;
    connection.unsubscribe("d").await?;
    fails(connection.unsubscribe("d").await, ErrorKind::InvalidDestination)?;
    assert_eq!(scene.rest(&mut session.consumer(source).await?).await?, "");
    connection.close().await
}

async fn shared_subscribers_divide_a_topic(scene: Scene) -> Result<()> {
    let source = Source::new(&scene.topic).shared(&scene.name).prefetch(0);
    let (connection, session) = scene.join(Mode::Auto).await?;
    let (mut first, mut second) =
        (scene.session.consumer(source.clone()).await?, session.consumer(source.clone()).await?);
    scene.send(&scene.topic, "a b c dropped").await?;
    assert_eq!([words(&mut first, 1).await?, words(&mut second, 2).await?], ["a", "b c"]);
    first.close().await?;
    connection.close().await?;
    assert_eq!(scene.rest(&mut scene.session.consumer(source).await?).await?, "");
    Ok(())
}

async fn a_shared_durable_subscription_outlasts_its_consumers(scene: Scene) -> Result<()> {
    let source = Source::new(&scene.topic).shared_durable(&scene.name);
    scene.session.consumer(source.clone()).await?.close().await?;
    scene.send(&scene.topic, "a b").await?;
    let (connection, session) = scene.join(Mode::Auto).await?;
    assert_eq!(scene.rest(&mut session.consumer(source).await?).await?, "a b");
    connection.close().await?;
    scene.connection.unsubscribe(&scene.name).await?;
    fails(scene.connection.unsubscribe(&scene.name).await, ErrorKind::InvalidDestination)
}
