//! Time management.

use super::*;

services! {
    /// Lets this federate send in timestamp order, at least `lookahead` after its time. A callback confirms it.
    fn enable_time_regulation(lookahead: LogicalTimeInterval) = EnableTimeRegulation { lookahead };
    /// Stops holding other federates back.
    fn disable_time_regulation() = DisableTimeRegulation;
    /// Lets this federate receive in timestamp order. A callback confirms it.
    fn enable_time_constrained() = EnableTimeConstrained;
    /// Stops waiting for other federates.
    fn disable_time_constrained() = DisableTimeConstrained;
    /// Asks to advance to `time`, after every message up to and at it.
    fn time_advance_request(time: LogicalTime) = TimeAdvanceRequest { time };
    /// Asks to advance to `time`, at which more messages may still come.
    fn time_advance_request_available(time: LogicalTime) = TimeAdvanceRequestAvailable { time };
    /// Asks to advance to the next message, or to `time` if none comes before.
    fn next_message_request(time: LogicalTime) = NextMessageRequest { time };
    /// Asks to advance to the next message or to `time`, at which more messages may still come.
    fn next_message_request_available(time: LogicalTime) = NextMessageRequestAvailable { time };
    /// Asks for all queued messages at once, whatever their times, and to advance as far towards `time` as is safe.
    fn flush_queue_request(time: LogicalTime) = FlushQueueRequest { time };
    /// Lets a constrained federate get messages in receive order while it is not advancing.
    fn enable_asynchronous_delivery() = EnableAsynchronousDelivery;
    /// Holds messages in receive order until this federate advances.
    fn disable_asynchronous_delivery() = DisableAsynchronousDelivery;
    /// The greatest available logical time, before which no new message will come. There is none unless another
    /// federate regulates.
    fn query_galt() -> Option<LogicalTime> as TimeQuery = QueryGalt;
    /// The time that was last granted.
    fn query_logical_time() -> LogicalTime as Time = QueryLogicalTime;
    /// The least time that the next message in timestamp order can have, if that is defined.
    fn query_lits() -> Option<LogicalTime> as TimeQuery = QueryLits;
    /// Changes the lookahead. A smaller one takes effect as time advances.
    fn modify_lookahead(lookahead: LogicalTimeInterval) = ModifyLookahead { lookahead };
    /// The lookahead in effect.
    fn query_lookahead() -> LogicalTimeInterval as Interval = QueryLookahead;
    /// Takes back a message that was sent in timestamp order.
    fn retract(retraction: MessageRetractionHandle) = Retract { retraction };
    /// Changes the order in which attributes of an object are sent.
    fn change_attribute_order_type(object: ObjectInstanceHandle, attributes: &[AttributeHandle], order: OrderType)
        = ChangeAttributeOrderType { object, attributes, order };
    /// Changes the order of attributes that this federate comes to own later.
    fn change_default_attribute_order_type(class: ObjectClassHandle, attributes: &[AttributeHandle], order: OrderType)
        = ChangeDefaultAttributeOrderType { class, attributes, order };
    /// Changes the order in which this federate sends an interaction.
    fn change_interaction_order_type(interaction: InteractionClassHandle, order: OrderType)
        = ChangeInteractionOrderType { interaction, order };
}
