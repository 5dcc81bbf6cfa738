//! What an operation raises.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use trunkline_giop::{Encode, SystemException, Writer};

use super::Reply;

#[derive(Clone)]
pub enum Exception {
    System(SystemException),
    User(UserException),
}

#[derive(Clone)]
pub struct UserException {
    pub id: Cow<'static, str>,
    members: Option<Arc<dyn Encode + Send + Sync>>,
    /// If a client has raised it: its reply, which holds the id and then the members.
    pub(crate) received: Option<Box<Reply>>,
}

impl Exception {
    pub fn user(id: &'static str) -> Self {
        Self::User(UserException { id: id.into(), members: None, received: None })
    }

    pub fn user_with(id: &'static str, members: impl Encode + Send + Sync + 'static) -> Self {
        Self::User(UserException { id: id.into(), members: Some(Arc::new(members)), received: None })
    }

    pub(super) fn received(reply: Reply) -> Self {
        match reply.reader().name().map(Cow::into_owned) {
            Ok(id) => Self::User(UserException { id: id.into(), members: None, received: Some(reply.into()) }),
            Err(fault) => fault.into(),
        }
    }

    pub fn is(&self, id: &str) -> bool {
        matches!(self, Self::User(exception) if exception.id == id)
    }
}

impl From<SystemException> for Exception {
    fn from(exception: SystemException) -> Self {
        Self::System(exception)
    }
}

impl Encode for UserException {
    fn encode(&self, w: &mut Writer) {
        w.name(&self.id);
        self.members.iter().for_each(|members| members.encode(w));
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::System(exception) => exception.fmt(f),
            Self::User(exception) => exception.id.escape_debug().fmt(f),
        }
    }
}

impl fmt::Debug for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
