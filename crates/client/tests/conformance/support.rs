//! Runs cases against a URL, and the steps that they share.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpSocket;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use trunkline_client::{Connection, Consumer, Delivery, Destination, ErrorKind, Message, Mode, Result, Session};

/// Only a case that has failed takes this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub type Case = (&'static str, fn(Scene) -> Pin<Box<dyn Future<Output = Result<()>> + Send>>);

/// Lists a module's cases.
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        pub const CASES: &[crate::support::Case] = &[$((stringify!($case), |scene| Box::pin($case(scene)))),*];
    };
}
pub(crate) use cases;

pub struct Target {
    url: String,
    refused: Vec<&'static str>,
    side_by_side: usize,
}

impl Target {
    pub fn new(url: &str) -> Self {
        Self { url: url.to_owned(), refused: Vec::new(), side_by_side: usize::MAX }
    }

    /// Limits how many cases run at a time.
    pub fn side_by_side(self, side_by_side: usize) -> Self {
        Self { side_by_side, ..self }
    }

    /// Names the cases that it cannot pass. Each must then be refused as unsupported.
    pub fn refusing(self, cases: &[&'static str]) -> Self {
        Self { refused: cases.to_vec(), ..self }
    }

    pub async fn run(&self, cases: Vec<Case>) {
        let (run, places) = (fastrand::u32(..), Arc::new(Semaphore::new(self.side_by_side.min(cases.len()))));
        let start = |(name, case): Case| {
            let (url, place) = (self.url.clone(), format!("{name}.{run}"));
            let scene = async move {
                let connection = Connection::connect(&url).await?;
                let (queue, topic) = (Destination::queue(&place), Destination::topic(&place));
                let session = connection.session(Mode::Auto);
                case(Scene { url, name: place, queue, topic, connection: connection.clone(), session }).await?;
                close_with_leftovers(&connection).await
            };
            let places = places.clone();
            let in_turn = async move {
                let _place = places.acquire().await;
                timeout(PATIENCE, scene).await
            };
            (name, tokio::spawn(in_turn))
        };
        let mut failures = Vec::new();
        for (name, task) in Vec::from_iter(cases.into_iter().map(start)) {
            match (task.await, self.refused.contains(&name)) {
                (Ok(Ok(Ok(()))), false) => {}
                (Ok(Ok(Err(error))), true) if error.kind() == ErrorKind::Unsupported => {}
                (outcome, _) => failures.push(format!("{name}: {outcome:?}")),
            }
        }
        assert!(failures.is_empty(), "over {}:\n{}", self.url, failures.join("\n"));
    }
}

/// What a case starts with. Its name, queue and topic are its own.
pub struct Scene {
    pub url: String,
    pub name: String,
    pub queue: Destination,
    pub topic: Destination,
    /// It stays open to the end, so it is the one to send from.
    pub connection: Connection,
    /// It acknowledges on receipt.
    pub session: Session,
}

impl Scene {
    /// Opens another connection.
    pub async fn join(&self, mode: Mode) -> Result<(Connection, Session)> {
        let connection = Connection::connect(&self.url).await?;
        Ok((connection.clone(), connection.session(mode)))
    }

    /// Sends each word as a message.
    pub async fn send(&self, destination: &Destination, words: &str) -> Result<()> {
        send(&self.session, destination, words).await
    }

    /// All that a consumer is given before a marker that is sent now, which shows that nothing else is coming.
    pub async fn rest(&self, consumer: &mut Consumer) -> Result<String> {
        self.session.send(consumer.destination(), &Message::new("END").with_property("marker", true)).await?;
        let mut words = Vec::new();
        loop {
            match word(&consumer.receive().await?) {
                end if end.starts_with("END") => return Ok(words.join(" ")),
                word => words.push(word),
            }
        }
    }

    /// Takes all that is in the case's queue.
    pub async fn left(&self) -> Result<String> {
        let mut consumer = self.session.consumer(&self.queue).await?;
        let words = self.rest(&mut consumer).await?;
        consumer.close().await.map(|()| words)
    }
}

/// Closes a connection whose messages need not all have been consumed. With no broker, they go with it.
pub async fn close_with_leftovers(connection: &Connection) -> Result<()> {
    connection.close().await.or_else(|error| fails::<()>(Err(error), ErrorKind::Undelivered))
}

pub async fn send(session: &Session, destination: &Destination, words: &str) -> Result<()> {
    for word in words.split(' ') {
        session.send(destination, &Message::new(word)).await?;
    }
    Ok(())
}

/// A message's text, with a star if it is flagged as redelivered.
pub fn word(delivery: &Delivery) -> String {
    format!("{}{}", delivery.body().as_text().unwrap(), if delivery.is_redelivered() { "*" } else { "" })
}

pub async fn take(consumer: &mut Consumer, count: usize) -> Result<Vec<Delivery>> {
    let mut deliveries = Vec::new();
    while deliveries.len() < count {
        deliveries.push(consumer.receive().await?);
    }
    Ok(deliveries)
}

pub async fn words(consumer: &mut Consumer, count: usize) -> Result<String> {
    Ok(Vec::from_iter(take(consumer, count).await?.iter().map(word)).join(" "))
}

/// Checks the kind of a failure. A transport that cannot do the thing at all still fails the case in its own way.
pub fn fails<T>(result: Result<T>, kind: ErrorKind) -> Result<()> {
    match result {
        Err(error) if error.kind() == kind => Ok(()),
        Err(error) => Err(error),
        Ok(_) => panic!("it succeeded, and should have failed with {kind:?}"),
    }
}

/// A port that is ours, and that nothing listens on.
pub fn refusing_url() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("tcp://{}", socket.local_addr().unwrap());
    (socket, url)
}
