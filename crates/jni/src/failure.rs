//! What Java turns into an exception.

use crate::wire::Writer;

pub type Result<T> = std::result::Result<T, Failure>;

pub struct Failure {
    /// The exception's error code: mostly the name of the client's `ErrorKind`.
    kind: String,
    cause: String,
}

impl Failure {
    pub fn new(kind: &str, cause: impl Into<String>) -> Self {
        Self { kind: kind.to_owned(), cause: cause.into() }
    }

    pub fn closed() -> Self {
        Self::new("Closed", "it has been closed")
    }

    pub fn mismatch() -> Self {
        Self::new("Protocol", "the jar and the native library are of different versions of Trunkline")
    }

    pub fn write(&self, out: &mut Writer) {
        out.text(&self.kind).text(&self.cause);
    }
}

impl From<trunkline_client::Error> for Failure {
    fn from(error: trunkline_client::Error) -> Self {
        Self { kind: format!("{:?}", error.kind()), cause: error.to_string() }
    }
}
