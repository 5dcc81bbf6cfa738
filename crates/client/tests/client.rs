//! The client against a scripted broker, which checks each frame that it is sent.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use trunkline_client::{Body, Connection, Consumer, Destination, ErrorKind, Message, Session, Value};
use trunkline_message::Address;
use trunkline_openwire::*;

struct Broker {
    socket: TcpStream,
    encoder: Encoder,
    decoder: Decoder,
}

impl Broker {
    async fn accept(listener: &TcpListener, offer: WireFormatInfo) -> Self {
        let socket = listener.accept().await.unwrap().0;
        let mut broker = Self { socket, encoder: Encoder::default(), decoder: Decoder::default() };
        broker.send(offer.clone()).await;
        let Command::WireFormatInfo(peer) = broker.next().await.command else { panic!("no offer") };
        let settings = offer.negotiate(&peer).unwrap();
        Self { encoder: Encoder::new(settings), decoder: Decoder::new(settings), ..broker }
    }

    async fn next(&mut self) -> Frame<'static> {
        let size_bytes = self.socket.read_u32().await.unwrap();
        let bytes = [&size_bytes.to_be_bytes(), &vec![0; size_bytes as usize][..]].concat().leak();
        self.socket.read_exact(&mut bytes[4..]).await.unwrap();
        let Ok(Decoded::Frame { frame, .. }) = self.decoder.decode(bytes) else { panic!("a bad frame") };
        frame
    }

    async fn send(&mut self, command: impl Into<Command<'_>>) {
        let mut bytes = Vec::new();
        self.encoder.encode(&Frame::oneway(command), &mut bytes).unwrap();
        self.socket.write_all(&bytes).await.unwrap();
    }

    async fn confirm(&mut self) -> Command<'static> {
        let frame = self.next().await;
        self.send(Response { correlation_id: frame.command_id }).await;
        frame.command
    }

    async fn refuse(&mut self, class: &str) -> Command<'static> {
        let frame = self.next().await;
        let exception = Some(JavaException::new(class, "no"));
        self.send(ExceptionResponse { correlation_id: frame.command_id, exception }).await;
        frame.command
    }

    async fn dispatch(&mut self, consumer_id: &ConsumerId, sequence: i64, message: WireMessage<'_>) {
        let message_id = MessageId { broker_sequence: sequence, ..MessageId::new(ProducerId::default(), sequence) };
        let message = Some(WireMessage { message_id, ..message });
        self.send(MessageDispatch { consumer_id: consumer_id.clone(), message, ..MessageDispatch::default() }).await;
    }

    /// The type, first and last sequence, and count of the next frame, which must be an acknowledgement.
    async fn ack(&mut self) -> (AckType, i64, i64, i32) {
        let Command::MessageAck(ack) = self.next().await.command else { panic!("no acknowledgement") };
        (ack.ack_type, ack.first_message_id.unwrap().sequence, ack.last_message_id.unwrap().sequence, ack.message_count)
    }
}

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("tcp://{}", listener.local_addr().unwrap());
    (listener, url)
}

async fn start(offer: WireFormatInfo) -> (Broker, Connection, Session) {
    let (listener, url) = listen().await;
    let (connection, mut broker) = tokio::join!(Connection::connect(url), async {
        let mut broker = Broker::accept(&listener, offer).await;
        broker.confirm().await;
        broker
    });
    let connection = connection.unwrap();
    let session = tokio::join!(connection.session(), broker.confirm()).0.unwrap();
    (broker, connection, session)
}

async fn subscribe(broker: &mut Broker, session: &Session, prefetch: u32) -> (Consumer, ConsumerId) {
    let opening = session.consumer(&Destination::queue("q")).prefetch(prefetch).open();
    let (consumer, Command::ConsumerInfo(info)) = tokio::join!(opening, broker.confirm()) else {
        panic!("no consumer")
    };
    (consumer.unwrap(), info.consumer_id)
}

#[tokio::test]
async fn a_message_comes_back_as_it_was_sent() {
    let (mut broker, _connection, session) = start(WireFormatInfo::default()).await;
    let queue = Destination::queue("q");
    let producer = tokio::join!(session.producer(&queue), broker.confirm()).0.unwrap();
    let (mut consumer, id) = subscribe(&mut broker, &session, 100).await;
    let map = Body::Map(vec![("list".into(), Value::List(vec![1.5.into(), Value::Null]))]);
    for body in [Body::Empty, "é😀".into(), vec![0, 255].into(), map, Body::Stream(vec![true.into()])] {
        let message = Message::new(body)
            .with_property("n", 7)
            .with_property("JMSXGroupID", "g")
            .with_property("JMSXGroupSeq", 2)
            .with_persistence(false)
            .with_priority(9)
            .with_time_to_live(Duration::from_secs(3600))
            .with_correlation_id("c")
            .with_message_type("t")
            .with_reply_to(Destination::topic("r"));
        let (sent, Command::Message(wire)) = tokio::join!(producer.send(&message), broker.confirm()) else { panic!() };
        sent.unwrap();
        assert_eq!((&wire.destination, &wire.group_id), (&Some(Address::queue("q")), &Some("g".into())));
        broker.dispatch(&id, 1, wire).await;
        assert_eq!(consumer.receive().await.unwrap().into_message(), message);
    }
}

#[tokio::test]
async fn each_pipelined_send_gets_its_own_outcome() {
    let (mut broker, _connection, session) =
        start(WireFormatInfo { max_frame_bytes: 1000, ..Default::default() }).await;
    let queue = Destination::queue("q");
    let producer = tokio::join!(session.producer(&queue), broker.confirm()).0.unwrap();
    for unsendable in [Message::new(vec![0; 1000]), Message::new("").with_priority(10)] {
        assert_eq!(producer.send(&unsendable).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    let mut confirmations = Vec::new();
    for _ in 0..3 {
        confirmations.push(producer.send_pipelined(&Message::new("m")).await.unwrap());
    }
    broker.confirm().await;
    broker.refuse("javax.jms.ResourceAllocationException").await;
    broker.next().await;
    drop(broker);
    for (confirmation, failure) in
        confirmations.into_iter().zip([None, Some(ErrorKind::ResourceLimit), Some(ErrorKind::ConnectionLost)])
    {
        assert_eq!(confirmation.await.err().map(|error| error.kind()), failure);
    }
}

#[tokio::test]
async fn closing_reports_only_what_was_received() {
    let (mut broker, connection, session) = start(WireFormatInfo::default()).await;
    let (mut consumer, id) = subscribe(&mut broker, &session, 100).await;
    for sequence in 1..=5 {
        broker.dispatch(&id, sequence, WireMessage::default()).await;
    }
    let [first, second] = [consumer.receive().await.unwrap(), consumer.receive().await.unwrap()];
    consumer.receive().await.unwrap();
    consumer.acknowledge(&second).await.unwrap();
    consumer.acknowledge(&first).await.unwrap();
    let (closed, ()) = tokio::join!(connection.close(), async move {
        assert_eq!(broker.ack().await, (AckType::Standard, 1, 2, 2));
        let removal = RemoveInfo { object_id: Some(id.into()), last_delivered_sequence_id: 3 };
        assert_eq!(broker.confirm().await, removal.into());
        assert!(matches!(broker.confirm().await, Command::RemoveInfo(_)));
        assert_eq!(broker.next().await.command, ShutdownInfo {}.into());
    });
    closed.unwrap();
    assert_eq!(consumer.receive().await.unwrap_err().kind(), ErrorKind::Closed);
}

#[tokio::test]
async fn expired_and_unreadable_messages_go_back_and_the_window_reopens() {
    let (mut broker, _connection, session) = start(WireFormatInfo::default()).await;
    let (mut consumer, id) = subscribe(&mut broker, &session, 2).await;
    broker.dispatch(&id, 1, WireMessage { expiration_ms: 1, ..WireMessage::default() }).await;
    broker.dispatch(&id, 2, WireMessage { properties: Some(&[1]), ..WireMessage::default() }).await;
    broker.dispatch(&id, 3, WireMessage::default()).await;
    assert_eq!(consumer.receive().await.unwrap_err().kind(), ErrorKind::UnreadableMessage);
    consumer.receive().await.unwrap();
    assert!(consumer.try_receive().unwrap().is_none());
    for (ack_type, sequence) in [(AckType::Expired, 1), (AckType::Poison, 2), (AckType::Delivered, 3)] {
        assert_eq!(broker.ack().await, (ack_type, sequence, sequence, 1));
    }
}

#[tokio::test]
async fn with_no_prefetch_each_message_is_pulled() {
    let (mut broker, _connection, session) = start(WireFormatInfo::default()).await;
    let (mut consumer, id) = subscribe(&mut broker, &session, 0).await;
    let (delivery, ()) = tokio::join!(consumer.receive(), async {
        assert!(matches!(broker.next().await.command, Command::MessagePull(_)));
        broker.dispatch(&id, 1, WireMessage::default()).await;
    });
    assert_eq!(delivery.unwrap().delivery_count(), 1);
}

#[tokio::test]
async fn keep_alives_go_out_and_a_silent_broker_is_given_up() {
    let (listener, url) = listen().await;
    let offer = WireFormatInfo { max_inactivity_ms: 600, inactivity_initial_delay_ms: 0, ..Default::default() };
    let (connection, _broker) = tokio::join!(Connection::connect(url), async {
        let mut broker = Broker::accept(&listener, offer).await;
        broker.next().await;
        assert_eq!(broker.next().await.command, KeepAliveInfo {}.into());
        broker
    });
    assert!(connection.unwrap_err().to_string().contains("silent"));
}

#[tokio::test]
async fn a_refused_login_and_a_foreign_server_are_told_apart() {
    let (listener, url) = listen().await;
    let connecting = Connection::builder(&url).login("user", "secret").client_id("me").connect();
    let (refused, _broker) = tokio::join!(connecting, async {
        let mut broker = Broker::accept(&listener, WireFormatInfo::default()).await;
        let Command::ConnectionInfo(info) = broker.refuse("java.lang.SecurityException").await else { panic!() };
        assert_eq!([info.user_name, info.password, info.client_id].map(Option::unwrap), ["user", "secret", "me"]);
        broker
    });
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Security);

    let (foreign, _socket) = tokio::join!(Connection::connect(&url), async {
        let mut socket = listener.accept().await.unwrap().0;
        socket.write_all(b"HTTP/1.1 400 Bad Request\r\n").await.unwrap();
        socket
    });
    assert_eq!(foreign.unwrap_err().kind(), ErrorKind::Protocol);
}
