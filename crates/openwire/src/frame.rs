//! What one frame holds, and what may be nested in it.

use crate::commands::*;
use crate::{Identity, MessageId, WireFormatInfo, WireMessage};

#[derive(Debug, Clone, PartialEq)]
pub struct Frame<'a> {
    /// Chosen by the sender, and echoed as the correlation id of the response.
    pub command_id: i32,
    pub response_required: bool,
    pub command: Command<'a>,
}

impl<'a> Frame<'a> {
    /// A frame that needs no response.
    #[inline]
    pub fn oneway(command: impl Into<Command<'a>>) -> Self {
        Self { command_id: 0, response_required: false, command: command.into() }
    }

    #[inline]
    pub fn request(command_id: i32, command: impl Into<Command<'a>>) -> Self {
        Self { command_id, response_required: true, command: command.into() }
    }
}

choice! {
    #[allow(clippy::large_enum_variant, reason = "the large variants are the hot ones, and must not allocate")]
    enum Command<'a> {
        WireFormatInfo(WireFormatInfo) = 1,
        BrokerInfo(BrokerInfo) = 2,
        ConnectionInfo(ConnectionInfo) = 3,
        SessionInfo(SessionInfo) = 4,
        ConsumerInfo(ConsumerInfo) = 5,
        ProducerInfo(ProducerInfo) = 6,
        TransactionInfo(TransactionInfo) = 7,
        DestinationInfo(DestinationInfo) = 8,
        RemoveSubscriptionInfo(RemoveSubscriptionInfo) = 9,
        KeepAliveInfo(KeepAliveInfo) = 10,
        ShutdownInfo(ShutdownInfo) = 11,
        RemoveInfo(RemoveInfo) = 12,
        ControlCommand(ControlCommand) = 14,
        FlushCommand(FlushCommand) = 15,
        ConnectionError(ConnectionError) = 16,
        ConsumerControl(ConsumerControl) = 17,
        ConnectionControl(ConnectionControl) = 18,
        ProducerAck(ProducerAck) = 19,
        MessagePull(MessagePull) = 20,
        MessageDispatch(MessageDispatch<'a>) = 21,
        MessageAck(MessageAck) = 22,
        Message(WireMessage<'a>) = 23..=29,
        Response(Response) = 30,
        ExceptionResponse(ExceptionResponse) = 31,
        DataResponse(DataResponse<'a>) = 32,
        DataArrayResponse(DataArrayResponse<'a>) = 33,
        IntegerResponse(IntegerResponse) = 34,
        ReplayCommand(ReplayCommand) = 65,
        MessageDispatchNotification(MessageDispatchNotification) = 90,
        BrokerSubscriptionInfo(BrokerSubscriptionInfo) = 92,
    }
}

choice! {
    /// The subject of an advisory, or the data of a response.
    enum DataStructure<'a> {
        Command(Box<Command<'a>>) = 1..=34 | 65 | 90 | 92,
        MessageId(MessageId) = 110,
        Identity(Identity) = 100..=103 | 111..=112 | 120..=124,
    }
}

impl<'a> DataStructure<'a> {
    pub fn command(command: impl Into<Command<'a>>) -> Self {
        Self::Command(Box::new(command.into()))
    }
}
