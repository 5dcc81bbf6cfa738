//! A service that answers requests, and a caller that awaits the reply.

use std::time::Duration;

use trunkline_client::{Connection, Consumer, Destination, Message, Mode, Result, Session};

async fn shout(session: Session, mut requests: Consumer) -> Result<()> {
    loop {
        let request = requests.receive().await?;
        let text = request.body().as_text().unwrap_or_default();
        session.reply(&request, Message::new(text.to_uppercase())).await?;
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let connection = Connection::connect(std::env::var("TRUNKLINE_URL").unwrap_or("vm://example".into())).await?;
    let (session, service) = (connection.session(Mode::Auto), Destination::queue("example.shout"));
    let requests = session.consumer(&service).await?;
    tokio::spawn(shout(session, requests));

    let requester = connection.requester(&service).await?;
    let reply = requester.request(Message::new("hello"), Duration::from_secs(30)).await?;
    assert_eq!(reply.body().as_text(), Some("HELLO"));
    println!("{:?}", reply.body());
    connection.close().await
}
