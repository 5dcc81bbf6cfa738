//! Sends orders to a queue as JSON, and takes them from a stream, the large ones first.

use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use trunkline_client::{Body, Connection, Destination, Message, Mode, Result, Source};

#[derive(Debug, Serialize, Deserialize)]
struct Order {
    item: String,
    count: i32,
}

#[tokio::main]
async fn main() -> Result<()> {
    let connection = Connection::connect(std::env::var("TRUNKLINE_URL").unwrap_or("vm://example".into())).await?;
    let session = connection.session(Mode::Client);
    let orders = Destination::queue("example.orders");

    let producer = session.producer(&orders).await?;
    for (item, count) in [("coffee", 12), ("tea", 1), ("cake", 20)] {
        let body = Body::json(&Order { item: item.into(), count })?;
        producer.send(&Message::new(body).with_property("count", count)).await?;
    }

    for (selector, expected) in [("count > 10", 2), ("count <= 10", 1)] {
        let mut selected = session.consumer(Source::new(&orders).selector(selector)).await?.take(expected);
        while let Some(delivery) = selected.next().await.transpose()? {
            let order: Order = delivery.body().deserialize()?;
            assert_eq!(order.count > 10, selector == "count > 10");
            println!("{} x {}", order.count, order.item);
            delivery.acknowledge()?;
        }
    }
    connection.close().await
}
