//! The services, in the standard's groups.

/// A row is a method, and after `=` the call that it makes. A field of the call that is not given a value there is the
/// parameter of its name. `-> TYPE as REPLY` says what it returns, and `streamed` that it need not wait.
macro_rules! services {
    ($(
        $(#[$doc:meta])* fn $name:ident($($parameter:ident: $type:ty),*) $(-> $output:ty as $reply:ident)?
        = $call:ident $({ $($field:ident $(: $value:expr)?),* })? $($streamed:ident)?;
    )*) => {
        impl Federate {$(
            $(#[$doc])*
            pub fn $name(&self, $($parameter: $type),*) -> Result<services!(@output $($output)?)> {
                let call = Call::$call $({ $($field: services!(@field $field $($value)?)),* })?;
                services!(@make self call $($streamed)? $(-> $reply)?)
            }
        )*}
    };
    (@output) => { () };
    (@output $output:ty) => { $output };
    (@field $field:ident) => { $field.own() };
    (@field $field:ident $value:expr) => { $value };
    (@make $federate:ident $call:ident) => { $federate.call($call).map(drop) };
    (@make $federate:ident $call:ident streamed) => { $federate.stream($call) };
    (@make $federate:ident $call:ident -> $reply:ident) => {
        match $federate.call($call)? {
            Reply::$reply(value) => Ok(value),
            other => Err(ExceptionKind::RtiInternalError.because(format!("the RTI answered with {other:?}"))),
        }
    };
}

mod declaration;
mod federation;
mod objects;
mod ownership;
mod regions;
mod support;
mod time;

use trunkline_fedpro::{AttributeRegions, Call, Reply};

use crate::*;

/// Turns a parameter into a field of a call.
trait Own<T> {
    fn own(self) -> T;
}

impl<T> Own<T> for T {
    fn own(self) -> T {
        self
    }
}

impl Own<String> for &str {
    fn own(self) -> String {
        self.to_owned()
    }
}

impl Own<Option<String>> for Option<&str> {
    fn own(self) -> Option<String> {
        self.map(str::to_owned)
    }
}

impl Own<Bytes> for &[u8] {
    fn own(self) -> Bytes {
        Bytes::copy_from_slice(self)
    }
}

impl<T: Clone> Own<Vec<T>> for &[T] {
    fn own(self) -> Vec<T> {
        self.to_vec()
    }
}

impl<T: Clone> Own<Option<Vec<T>>> for Option<&[T]> {
    fn own(self) -> Option<Vec<T>> {
        self.map(<[T]>::to_vec)
    }
}

impl Own<Vec<String>> for &[&str] {
    fn own(self) -> Vec<String> {
        self.iter().map(|name| name.to_string()).collect()
    }
}

impl Own<AttributeRegions> for &[(&[AttributeHandle], &[RegionHandle])] {
    fn own(self) -> AttributeRegions {
        self.iter().map(|(attributes, regions)| (attributes.to_vec(), regions.to_vec())).collect()
    }
}

impl Own<Option<String>> for TimeKind {
    fn own(self) -> Option<String> {
        Some(self.name().to_owned())
    }
}
