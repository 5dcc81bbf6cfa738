//! What a message carries, and what is refused.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use trunkline_client::{Body, Connection, Destination, ErrorKind, Message, Mode, Result, Source, Value};

use crate::support::{Scene, cases, fails};

cases![
    every_body_arrives_as_it_was_sent,
    headers_and_properties_arrive,
    serde_bodies_arrive,
    a_large_message_arrives,
    mistakes_are_refused,
    a_client_id_has_one_connection,
];

async fn every_body_arrives_as_it_was_sent(scene: Scene) -> Result<()> {
    let values = [true.into(), 1_i8.into(), 2_i16.into(), 3.into(), 4_i64.into(), 0.5_f32.into(), 0.25.into()];
    let values = [&values[..], &[Value::Char(0xe9), "é\0😀".into(), vec![0, 255].into()]].concat();
    let map = Body::Map(values.iter().enumerate().map(|(at, value)| (format!("v{at}"), value.clone())).collect());
    let object = Body::Object(b"\xac\xed\0\x05t\0\x01x".into());
    let plain = [Body::Empty, Body::NullText, "".into(), "é\0😀".into(), vec![].into(), vec![0, 255].into()];
    let mut consumer = scene.session.consumer(&scene.queue).await?;
    for body in plain.into_iter().chain([map, Body::Stream(values), object]) {
        let message = Message::new(body);
        scene.session.send(&scene.queue, &message).await?;
        assert_eq!(consumer.receive().await?.into_message(), message);
    }
    Ok(())
}

async fn headers_and_properties_arrive(scene: Scene) -> Result<()> {
    let message = Message::new("all")
        .with_property("count", 7)
        .with_property("price", "2.5")
        .with_property("JMSXGroupID", "g")
        .with_property("JMSXGroupSeq", 2)
        .with_persistence(false)
        .with_priority(9)
        .with_time_to_live(Duration::from_secs(3600))
        .with_correlation_id("c")
        .with_message_type("t")
        .with_reply_to(scene.topic.clone());
    let before = SystemTime::now() - Duration::from_millis(1);
    let id = scene.session.producer(&scene.queue).await?.send(&message).await?;
    let delivery = scene.session.consumer(&scene.queue).await?.receive().await?;

    assert_eq!((delivery.message_id(), delivery.destination()), (&id, &scene.queue));
    assert!(id.to_string().starts_with("ID:"));
    assert!((before..=SystemTime::now()).contains(&delivery.sent_at().unwrap()));
    assert_eq!(delivery.expires_at(), delivery.sent_at().map(|time| time + Duration::from_secs(3600)));
    assert_eq!((delivery.delivery_count(), delivery.priority(), delivery.is_persistent()), (1, 9, false));
    assert_eq!((delivery.correlation_id(), delivery.message_type()), (Some("c"), Some("t")));
    assert_eq!(delivery.reply_to(), Some(&scene.topic));
    message.properties().for_each(|(name, value)| assert_eq!(delivery.property(name), Some(value)));
    assert_eq!((delivery.property_as::<i64>("count")?, delivery.property_as::<f64>("price")?), (7, 2.5));
    fails(delivery.property_as::<i16>("count"), ErrorKind::Conversion)
}

async fn serde_bodies_arrive(scene: Scene) -> Result<()> {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Order {
        table: u8,
        total: f64,
        items: Vec<String>,
    }
    let order = Order { table: 7, total: 4.0, items: vec!["coffee".into()] };
    let mut consumer = scene.session.consumer(&scene.queue).await?;
    for body in [Body::json(&order)?, Body::map(&order)?] {
        scene.session.send(&scene.queue, &Message::new(body)).await?;
        let delivery = consumer.receive().await?;
        assert_eq!(delivery.body().deserialize::<Order>()?, order);
        fails(delivery.body().deserialize::<bool>(), ErrorKind::Conversion)?;
    }
    assert_eq!(Body::map(&order)?.entry_as::<String>("table")?, "7");
    fails(Body::map(&7), ErrorKind::Conversion)
}

async fn a_large_message_arrives(scene: Scene) -> Result<()> {
    let message = Message::new(Vec::from_iter(0..=250).repeat(8000));
    scene.session.send(&scene.queue, &message).await?;
    assert!(scene.session.consumer(&scene.queue).await?.receive().await?.body() == message.body());
    Ok(())
}

async fn mistakes_are_refused(scene: Scene) -> Result<()> {
    let Scene { session, queue, topic, .. } = &scene;
    let message = Message::new("");
    for unsendable in [message.clone().with_priority(10), message.clone().with_property("JMSXGroupSeq", 1.5)] {
        fails(session.send(queue, &unsendable).await, ErrorKind::InvalidInput)?;
    }
    fails(session.producer(&Destination::queue(" ")).await, ErrorKind::InvalidDestination)?;
    fails(session.consumer(Source::new(queue).selector("a = ")).await, ErrorKind::InvalidSelector)?;
    fails(session.consumer(Source::new(queue).shared("s")).await, ErrorKind::InvalidDestination)?;
    fails(session.consumer(Source::new(topic).durable("d")).await, ErrorKind::InvalidClientId)?;
    fails(session.browser(topic).await, ErrorKind::InvalidDestination)?;
    fails(session.commit().await, ErrorKind::InvalidState)?;
    fails(scene.connection.session(Mode::Transacted).recover(), ErrorKind::InvalidState)?;
    let joint = if scene.url.contains('?') { '&' } else { '?' };
    fails(Connection::connect(format!("{}{joint}colour=red", scene.url)).await, ErrorKind::InvalidUrl)?;
    assert_eq!(scene.left().await?, "");
    Ok(())
}

async fn a_client_id_has_one_connection(scene: Scene) -> Result<()> {
    let builder = Connection::builder(&scene.url).client_id(&scene.name);
    let first = builder.clone().connect().await?;
    fails(builder.clone().connect().await, ErrorKind::InvalidClientId)?;
    first.close().await?;
    builder.connect().await?.close().await
}
