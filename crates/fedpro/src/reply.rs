//! What calls return.

use crate::field::Field;
use crate::protobuf::{Out, Reader, put_message, put_nested};
use crate::*;

/// The end of a call.
pub type Outcome = Result<Reply, Exception>;

/// In a response, field 1 is the exception, and the reply to form N is field N + 1.
const EXCEPTION: u32 = 1;

macro_rules! replies {
    ($($(#[$doc:meta])* $name:ident($type:ty) = $forms:pat,)*) => {
        /// The value that a call returns. The numbers in the table are the forms of the calls that return it.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Reply {
            /// From every service that returns nothing.
            Done,
            /// From the five services that take an optional time and send a message.
            Retraction(Option<MessageRetractionHandle>),
            /// From `QueryGalt` and `QueryLits`: none if it is undefined.
            TimeQuery(Option<LogicalTime>),
            $($(#[$doc])* $name($type),)*
        }

        impl Reply {
            fn write(&self, Form(form): Form, out: &mut Out<'_>) {
                let number = form + 1;
                match self {
                    // FedProClient for C++ raises an exception if a message with a time has no result.
                    Self::Retraction(None) if matches!(form, 63 | 65 | 67 | 69 | 122) => {
                        put_nested(number, out, |out| put_message(1, &[], out));
                    }
                    Self::Done | Self::Retraction(None) => put_message(number, &[], out),
                    Self::Retraction(Some(handle)) => put_message(number, &[&(true, *handle)], out),
                    // FedProClient decodes the time even if it is not valid.
                    Self::TimeQuery(time) => put_message(number, &[&(time.is_some(), time.unwrap_or_default())], out),
                    $(Self::$name(value) => put_message(number, &[value], out),)*
                }
            }

            fn read(form: u32, body: Reader<'_>) -> Result<Self, DecodeError> {
                let valid = |(valid, value): (bool, _)| valid.then_some(value);
                Ok(match form {
                    62..=69 | 121 | 122 => Self::Retraction(valid(only(body)?)),
                    100 | 102 => only(body).map(|(valid, time)| Self::TimeQuery(bool::then_some(valid, time)))?,
                    $($forms => Self::$name(only(body)?),)*
                    _ => Self::Done,
                })
            }
        }
    };
}

replies! {
    Connected(ConfigurationResult) = 1..=4,
    Joined(Joined) = 15..=18,
    Object(ObjectInstanceHandle) = 60 | 61 | 112 | 113 | 129,
    /// From `AttributeOwnershipDivestitureIfWanted`.
    Attributes(Vec<AttributeHandle>) = 84,
    /// From `IsAttributeOwnedByFederate`, and the switches.
    Bool(bool) = 88 | 156 | 158 | 160 | 162 | 164 | 168 | 170 | 172 | 174..=178,
    Time(LogicalTime) = 101,
    Interval(LogicalTimeInterval) = 104,
    Region(RegionHandle) = 109,
    Federate(FederateHandle) = 124,
    Name(String) = 125 | 127 | 130 | 132 | 136 | 138 | 140 | 142 | 146,
    ObjectClass(ObjectClassHandle) = 126 | 128,
    Attribute(AttributeHandle) = 131,
    /// Updates a second.
    Rate(f64) = 133 | 134,
    InteractionClass(InteractionClassHandle) = 135,
    Parameter(ParameterHandle) = 137,
    Order(OrderType) = 139,
    Transportation(TransportationTypeHandle) = 141,
    Dimensions(Vec<DimensionHandle>) = 143 | 144 | 148,
    Dimension(DimensionHandle) = 145,
    /// From `GetDimensionUpperBound`, and the services that normalise.
    Number(u32) = 147 | 151..=155,
    Range(RangeBounds) = 149,
    ResignAction(ResignAction) = 166,
}

fn only<T: Field + Default>(body: Reader<'_>) -> Result<T, DecodeError> {
    let mut value = T::default();
    body.fill(&mut [&mut value])?;
    Ok(value)
}

/// Appends the response to a call of the given form.
pub fn encode_outcome(form: Form, outcome: &Outcome, out: &mut Vec<u8>) {
    encode_outcome_for(Api::Hla4, form, outcome, out);
}

pub fn encode_outcome_for(api: Api, form: Form, outcome: &Outcome, bytes: &mut Vec<u8>) {
    let out = &mut Out { bytes, api };
    match outcome {
        Ok(reply) => reply.write(form, out),
        Err(exception) => put_message(EXCEPTION, &[&api.name_of(exception.kind).to_owned(), &exception.details], out),
    }
}

/// Reads the response to a call. An exception that we do not know becomes `RTIinternalError`.
pub fn decode_outcome(message: &Bytes) -> Result<Outcome, DecodeError> {
    let (number, body) = Reader::new(message).choice()?;
    if number != EXCEPTION {
        return Reply::read(number.wrapping_sub(1), body).map(Ok);
    }
    let (mut name, mut details) = (String::new(), String::new());
    body.fill(&mut [&mut name, &mut details])?;
    Ok(Err(match ExceptionKind::from_name(&name) {
        Some(kind) => kind.because(details),
        None => ExceptionKind::RtiInternalError.because(format!("{name}: {details}")),
    }))
}

/// Appends a federate's response that it has taken a callback.
pub fn encode_callback_outcome(bytes: &mut Vec<u8>) {
    put_message(1, &[], &mut Out { bytes, api: Api::Hla4 });
}
