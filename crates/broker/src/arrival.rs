//! A message on its way into queues, and the terms on which they take it.

use std::sync::Arc;

use trunkline_message::Message;

use crate::queue::Entry;

#[derive(Clone)]
pub(crate) struct Arrival {
    pub entry: Entry,
    pub priority: u8,
    pub persistent: bool,
    /// Whether a full queue may block or refuse it. What the broker has already accepted always gets in.
    pub is_refusable: bool,
    pub if_duplicate: IfDuplicate,
    pub has_directives: bool,
}

/// What becomes of an arrival whose duplicate id a queue has seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfDuplicate {
    /// A repeat, replay or dead letter, whose id is not even looked at.
    Unchecked,
    /// Another broker has confirmed it, or a prepare has checked it. Its id still counts against later ones.
    Admit,
    Drop,
    /// The whole change fails. Within one change, such arrivals may share an id.
    Refuse,
}

impl Arrival {
    /// A message that the broker itself sends.
    pub fn new(message: Arc<Message>) -> Self {
        let trunkline_message::Envelope { priority, persistent, has_directives, .. } = message.envelope;
        Self {
            entry: Entry::new(message),
            priority,
            persistent,
            has_directives,
            is_refusable: false,
            if_duplicate: IfDuplicate::Unchecked,
        }
    }

    /// The same arrival with a changed message.
    pub fn with(&self, message: Arc<Message>) -> Self {
        let mut changed =
            Self { is_refusable: self.is_refusable, if_duplicate: self.if_duplicate, ..Self::new(message) };
        changed.entry.marks = self.entry.marks;
        changed
    }
}
