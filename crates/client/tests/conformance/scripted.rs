//! The client against a scripted broker, which checks each frame that it is sent.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use trunkline_client::{Connection, Consumer, Destination, ErrorKind, Message, Mode, Session, Source};
use trunkline_message::Address;
use trunkline_openwire::*;

pub struct Broker {
    pub socket: TcpStream,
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

    /// Also confirms the login and the session.
    async fn admit(listener: &TcpListener, offer: WireFormatInfo) -> Self {
        let mut broker = Self::accept(listener, offer).await;
        broker.confirm().await;
        broker.confirm().await;
        broker
    }

    pub async fn next(&mut self) -> Frame<'static> {
        let size_bytes = self.socket.read_u32().await.unwrap();
        let bytes = [&size_bytes.to_be_bytes(), &vec![0; size_bytes as usize][..]].concat().leak();
        self.socket.read_exact(&mut bytes[4..]).await.unwrap();
        let Ok(Decoded::Frame { frame, .. }) = self.decoder.decode(bytes) else { panic!("a bad frame") };
        frame
    }

    pub async fn send(&mut self, command: impl Into<Command<'_>>) {
        let mut bytes = Vec::new();
        self.encoder.encode(&Frame::oneway(command), &mut bytes).unwrap();
        self.socket.write_all(&bytes).await.unwrap();
    }

    pub async fn confirm(&mut self) -> Command<'static> {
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
        let message = Some(WireMessage { message_id, destination: Some(Address::queue("q")), ..message });
        self.send(MessageDispatch { consumer_id: consumer_id.clone(), message, ..MessageDispatch::default() }).await;
    }

    /// The type, first and last sequence, and count of the next frame, which must be an acknowledgement.
    async fn ack(&mut self) -> (AckType, i64, i64, i32) {
        let Command::MessageAck(ack) = self.next().await.command else { panic!("no acknowledgement") };
        (ack.ack_type, ack.first_message_id.unwrap().sequence, ack.last_message_id.unwrap().sequence, ack.message_count)
    }
}

pub async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("tcp://{}", listener.local_addr().unwrap());
    (listener, url)
}

async fn start(offer: WireFormatInfo) -> (Broker, Connection, Session) {
    let (listener, url) = listen().await;
    start_at(&url, &listener, offer, Mode::Client).await
}

pub async fn start_at(
    url: &str,
    listener: &TcpListener,
    offer: WireFormatInfo,
    mode: Mode,
) -> (Broker, Connection, Session) {
    let (connection, broker) = tokio::join!(Connection::connect(url), Broker::admit(listener, offer));
    let connection = connection.unwrap();
    let session = connection.session(mode);
    (broker, connection, session)
}

async fn subscribe(broker: &mut Broker, session: &Session, prefetch: u32) -> (Consumer, ConsumerId) {
    let opening = session.consumer(Source::new(&Destination::queue("q")).prefetch(prefetch));
    let (consumer, Command::ConsumerInfo(info)) = tokio::join!(opening, broker.confirm()) else {
        panic!("no consumer")
    };
    (consumer.unwrap(), info.consumer_id)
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
    second.acknowledge().unwrap();
    first.acknowledge().unwrap();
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
async fn keep_alives_go_out_and_a_silent_broker_is_given_up() {
    let (listener, url) = listen().await;
    let offer = WireFormatInfo { max_inactivity_ms: 600, inactivity_initial_delay_ms: 0, ..Default::default() };
    let (connection, _broker) = tokio::join!(Connection::connect(url), async {
        let mut broker = Broker::accept(&listener, offer).await;
        broker.confirm().await;
        broker.next().await;
        assert_eq!(broker.next().await.command, KeepAliveInfo {}.into());
        broker
    });
    let connection = connection.unwrap();
    assert!(connection.ended().await.to_string().contains("silent"));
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

#[tokio::test]
async fn a_commit_with_no_answer_is_repeated_only_where_that_is_safe() {
    for (provider, failure) in [("Trunkline", None), ("ActiveMQ", Some(ErrorKind::InDoubt))] {
        let offer = WireFormatInfo { provider_name: Some(provider.into()), ..WireFormatInfo::default() };
        let (listener, url) = listen().await;
        let (mut broker, _connection, session) =
            start_at(&format!("failover:({url})"), &listener, offer.clone(), Mode::Transacted).await;
        session.send(&Destination::queue("q"), &Message::new("m")).await.unwrap();
        let (committed, _broker) = tokio::join!(session.commit(), async {
            let [_, _, Command::Message(first)] =
                [broker.confirm().await, broker.confirm().await, broker.confirm().await]
            else {
                panic!("no producer, start and send")
            };
            broker.next().await;
            drop(broker);
            let mut broker = Broker::admit(&listener, offer).await;
            assert!(matches!(broker.confirm().await, Command::ProducerInfo(_)));
            if failure.is_none() {
                broker.confirm().await;
                assert!(
                    matches!(broker.confirm().await, Command::Message(again) if again.message_id == first.message_id)
                );
                broker.confirm().await;
            }
            broker
        });
        assert_eq!(committed.err().map(|error| error.kind()), failure);
    }
}

#[tokio::test]
async fn a_refused_step_rolls_the_transaction_back() {
    let (listener, url) = listen().await;
    let (mut broker, _connection, session) =
        start_at(&url, &listener, WireFormatInfo::default(), Mode::Transacted).await;
    session.send(&Destination::queue("q"), &Message::new("m")).await.unwrap();
    let (committed, last) = tokio::join!(session.commit(), async {
        broker.confirm().await;
        broker.confirm().await;
        broker.refuse("java.lang.SecurityException").await;
        broker.confirm().await
    });
    assert_eq!(committed.unwrap_err().kind(), ErrorKind::RolledBack);
    assert!(matches!(last, Command::TransactionInfo(info) if info.operation == TransactionOperation::Rollback));
}

#[tokio::test]
async fn a_cluster_moves_its_client_which_in_the_end_gives_up() {
    let ((first, first_url), (second, second_url)) = (listen().await, listen().await);
    let url = format!("failover:({first_url})?maxReconnectAttempts=2");
    let (mut broker, connection, session) = start_at(&url, &first, WireFormatInfo::default(), Mode::Auto).await;
    let (mut consumer, _) = subscribe(&mut broker, &session, 10).await;
    let connected_brokers = Some(format!("{second_url},{first_url}"));
    broker.send(ConnectionControl { connected_brokers, rebalance_connection: true, ..Default::default() }).await;
    broker.confirm().await;
    let mut moved_to = Broker::admit(&second, WireFormatInfo::default()).await;
    let Command::ConsumerInfo(restored) = moved_to.confirm().await else { panic!("no consumer") };
    moved_to.dispatch(&restored.consumer_id, 1, WireMessage::default()).await;
    consumer.receive().await.unwrap();

    drop((first, second, broker, moved_to));
    assert_eq!(connection.ended().await.kind(), ErrorKind::ConnectionLost);
    assert_eq!(consumer.receive().await.unwrap_err().kind(), ErrorKind::ConnectionLost);
}

#[tokio::test]
async fn sends_wait_for_a_broker_only_as_long_as_the_url_says() {
    let (listener, url) = listen().await;
    let url = format!("failover:({url})?timeout=20");
    let (broker, connection, session) = start_at(&url, &listener, WireFormatInfo::default(), Mode::Auto).await;
    drop(broker);
    let _unanswered = listener.accept().await.unwrap();
    let refused = session.send(&Destination::queue("q"), &Message::new("m")).await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Timeout);
    connection.close().await.unwrap();
}
