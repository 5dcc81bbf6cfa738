//! Errors that say which member of a value is at fault, and why.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
struct Fault {
    path: String,
    cause: String,
}

impl Fault {
    fn prepend(&mut self, step: &str) {
        if !self.path.is_empty() && !self.path.starts_with('[') {
            self.path.insert(0, '.');
        }
        self.path.insert_str(0, step);
    }
}

macro_rules! error_with_path {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name(Box<Fault>);

        impl $name {
            /// An error about a whole value.
            #[cold]
            pub fn new(cause: impl fmt::Display) -> Self {
                Self(Box::new(Fault { path: String::new(), cause: cause.to_string() }))
            }

            /// The same error, as seen from the structure or union that has the value as its member `name`.
            #[cold]
            #[must_use]
            pub fn in_member(mut self, name: &str) -> Self {
                self.0.prepend(name);
                self
            }

            /// The same error, as seen from the collection that holds the value.
            #[cold]
            #[must_use]
            pub fn in_element(mut self, index: usize) -> Self {
                self.0.prepend(&format!("[{index}]"));
                self
            }

            /// The member at fault, such as `route.stops[2].name`. Empty for the whole value.
            pub fn path(&self) -> &str {
                &self.0.path
            }

            /// What is wrong, without the path.
            pub fn cause(&self) -> &str {
                &self.0.cause
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.path() {
                    "" => f.write_str(self.cause()),
                    path => write!(f, "field `{path}`: {}", self.cause()),
                }
            }
        }

        impl std::error::Error for $name {}
    )*};
}

error_with_path! {
    /// A value does not fit its DDS type: it is past a bound, for example.
    EncodeError,
    /// A payload is malformed, or holds a value that the reader's type cannot.
    DecodeError,
    /// A JSON text is malformed, or does not fit the type.
    JsonError,
    /// A type is invalid, or lacks the member asked for.
    TypeError,
}

impl From<EncodeError> for DecodeError {
    fn from(error: EncodeError) -> Self {
        Self(error.0)
    }
}

impl From<EncodeError> for JsonError {
    fn from(error: EncodeError) -> Self {
        Self(error.0)
    }
}

impl From<DecodeError> for TypeError {
    fn from(error: DecodeError) -> Self {
        Self(error.0)
    }
}
