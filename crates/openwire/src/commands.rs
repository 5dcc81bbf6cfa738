//! The commands' fields, in wire order. Their names follow the Java classes.

use trunkline_message::Address;

use crate::{
    BrokerId, ConnectionId, ConsumerId, DataStructure, Identity, JavaException, MessageId, ProducerId, SessionId,
    TransactionId, WireMessage,
};

byte_enums! {
    enum AckType {
        /// Widens the prefetch window, and removes nothing.
        Delivered = 0,
        Poison = 1,
        #[default]
        Standard = 2,
        Redelivered = 3,
        Individual = 4,
        Unmatched = 5,
        Expired = 6,
    }

    enum TransactionOperation {
        #[default]
        Begin = 0,
        Prepare = 1,
        CommitOnePhase = 2,
        CommitTwoPhase = 3,
        Rollback = 4,
        Recover = 5,
        Forget = 6,
        End = 7,
    }

    enum DestinationOperation {
        #[default]
        Add = 0,
        Remove = 1,
    }
}

structures! {
    /// Sent by the broker, unasked, after the handshake.
    #[derive(PartialEq)]
    struct BrokerInfo = 2 {
        broker_id: Option<BrokerId> = cached,
        broker_url: Option<String> = plain,
        peers: Option<Vec<BrokerInfo>> = array,
        broker_name: Option<String> = plain,
        slave_broker: bool = plain,
        master_broker: bool = plain,
        fault_tolerant_configuration: bool = plain,
        duplex_connection: bool = plain,
        network_connection: bool = plain,
        connection_id: i64 = plain,
        broker_upload_url: Option<String> = plain,
        network_properties: Option<String> = plain,
    }

    #[derive(PartialEq)]
    struct ConnectionInfo = 3 {
        connection_id: ConnectionId = cached_required,
        client_id: Option<String> = plain,
        password: Option<String> = plain,
        user_name: Option<String> = plain,
        broker_path: Option<Vec<BrokerId>> = array,
        broker_master_connector: bool = plain,
        manageable: bool = plain,
        client_master: bool = plain,
        fault_tolerant: bool = plain,
        failover_reconnect: bool = plain,
        client_ip: Option<String> = plain in 8..,
    }

    #[derive(PartialEq)]
    struct SessionInfo = 4 {
        session_id: SessionId = cached_required,
    }

    #[derive(PartialEq)]
    struct ConsumerInfo = 5 {
        consumer_id: ConsumerId = cached_required,
        browser: bool = plain,
        destination: Option<Address> = cached,
        prefetch_size: i32 = plain,
        maximum_pending_message_limit: i32 = plain,
        dispatch_async: bool = plain,
        selector: Option<String> = plain,
        client_id: Option<String> = plain in 10..,
        subscription_name: Option<String> = plain,
        no_local: bool = plain,
        exclusive: bool = plain,
        retroactive: bool = plain,
        priority: i8 = plain,
        broker_path: Option<Vec<BrokerId>> = array,
        additional_predicate: Option<NetworkBridgeFilter> = nested,
        network_subscription: bool = plain,
        optimized_acknowledge: bool = plain,
        no_range_acks: bool = plain,
        network_consumer_path: Option<Vec<ConsumerId>> = array,
    }

    /// An anonymous producer has no destination.
    #[derive(PartialEq)]
    struct ProducerInfo = 6 {
        producer_id: ProducerId = cached_required,
        destination: Option<Address> = cached,
        broker_path: Option<Vec<BrokerId>> = array,
        dispatch_async: bool = plain,
        window_size: i32 = plain,
    }

    /// A request to recover names no transaction.
    #[derive(PartialEq)]
    struct TransactionInfo = 7 {
        connection_id: Option<ConnectionId> = cached,
        transaction_id: Option<TransactionId> = cached,
        operation: TransactionOperation = plain,
    }

    #[derive(PartialEq)]
    struct DestinationInfo = 8 {
        connection_id: Option<ConnectionId> = cached,
        destination: Option<Address> = cached,
        operation: DestinationOperation = plain,
        timeout_ms: i64 = plain,
        broker_path: Option<Vec<BrokerId>> = array,
    }

    #[derive(PartialEq)]
    struct RemoveSubscriptionInfo = 9 {
        connection_id: Option<ConnectionId> = cached,
        subscription_name: Option<String> = plain,
        client_id: Option<String> = plain,
    }

    /// If the frame requires a response, the response is another of these.
    #[derive(PartialEq)]
    struct KeepAliveInfo = 10 {}

    #[derive(PartialEq)]
    struct ShutdownInfo = 11 {}

    /// Closes a connection, session, consumer or producer. The sequence is -1 if nothing was delivered, and -2 if unknown.
    #[derive(PartialEq)]
    struct RemoveInfo = 12 {
        object_id: Option<Identity> = cached,
        last_delivered_sequence_id: i64 = plain,
    }

    #[derive(PartialEq)]
    struct ControlCommand = 14 {
        command: Option<String> = plain,
    }

    #[derive(PartialEq)]
    struct FlushCommand = 15 {}

    #[derive(PartialEq)]
    struct ConnectionError = 16 {
        exception: Option<JavaException> = plain,
        connection_id: Option<ConnectionId> = nested,
    }

    #[derive(PartialEq)]
    struct ConsumerControl = 17 {
        destination: Option<Address> = nested,
        close: bool = plain,
        consumer_id: ConsumerId = nested_required,
        prefetch: i32 = plain,
        flush: bool = plain,
        start: bool = plain,
        stop: bool = plain,
    }

    #[derive(PartialEq)]
    struct ConnectionControl = 18 {
        close: bool = plain,
        exit: bool = plain,
        fault_tolerant: bool = plain,
        resume: bool = plain,
        suspend: bool = plain,
        connected_brokers: Option<String> = plain,
        reconnect_to: Option<String> = plain,
        rebalance_connection: bool = plain,
        token: Option<Vec<u8>> = plain in 8..,
    }

    /// Reopens a producer's window by [`WireMessage::window_bytes`].
    #[derive(PartialEq)]
    struct ProducerAck = 19 {
        producer_id: ProducerId = nested_required,
        size: i32 = plain,
    }

    /// A timeout of 0 waits for ever, and -1 not at all.
    #[derive(PartialEq)]
    struct MessagePull = 20 {
        consumer_id: ConsumerId = cached_required,
        destination: Option<Address> = cached,
        timeout_ms: i64 = plain,
        correlation_id: Option<String> = plain,
        message_id: Option<MessageId> = nested,
    }

    /// With no message, it ends a browse or a timed pull.
    #[derive(PartialEq)]
    struct MessageDispatch<'a> = 21 {
        consumer_id: ConsumerId = cached_required,
        destination: Option<Address> = cached,
        message: Option<WireMessage<'a>> = nested,
        redelivery_counter: i32 = plain,
    }

    #[derive(PartialEq)]
    struct MessageAck = 22 {
        destination: Option<Address> = cached,
        transaction_id: Option<TransactionId> = cached,
        consumer_id: ConsumerId = cached_required,
        ack_type: AckType = plain,
        first_message_id: Option<MessageId> = nested,
        last_message_id: Option<MessageId> = nested,
        message_count: i32 = plain,
        poison_cause: Option<JavaException> = plain in 7..,
    }

    #[derive(PartialEq)]
    struct Response = 30 {
        correlation_id: i32 = plain,
    }

    #[derive(PartialEq)]
    struct ExceptionResponse = 31 {
        correlation_id: i32 = plain,
        exception: Option<JavaException> = plain,
    }

    #[derive(PartialEq)]
    struct DataResponse<'a> = 32 {
        correlation_id: i32 = plain,
        data: Option<DataStructure<'a>> = nested,
    }

    /// Answers a request to recover, with the prepared transactions.
    #[derive(PartialEq)]
    struct DataArrayResponse<'a> = 33 {
        correlation_id: i32 = plain,
        data: Option<Vec<DataStructure<'a>>> = array,
    }

    /// Answers a request to prepare, with the vote.
    #[derive(PartialEq)]
    struct IntegerResponse = 34 {
        correlation_id: i32 = plain,
        result: i32 = plain,
    }

    #[derive(PartialEq)]
    struct ReplayCommand = 65 {
        first_nak_number: i32 = plain,
        last_nak_number: i32 = plain,
    }

    #[derive(PartialEq)]
    struct MessageDispatchNotification = 90 {
        consumer_id: ConsumerId = cached_required,
        destination: Option<Address> = cached,
        delivery_sequence_id: i64 = plain,
        message_id: Option<MessageId> = nested,
    }

    #[derive(PartialEq)]
    struct BrokerSubscriptionInfo = 92 {
        broker_id: Option<BrokerId> = nested,
        broker_name: Option<String> = plain,
        subscriptions: Option<Vec<ConsumerInfo>> = array,
    }

    /// Limits how far a network of brokers forwards for a consumer.
    #[derive(PartialEq)]
    struct NetworkBridgeFilter = 91 {
        network_ttl: i32 = plain in ..10,
        network_broker_id: Option<BrokerId> = cached,
        message_ttl: i32 = plain in 10..,
        consumer_ttl: i32 = plain in 10..,
    }
}
