//! Changes from writers that matched a reader of ours before we matched them.
//!
//! A best-effort writer never sends them again, and a volatile reader tells by them where its part of a durable
//! writer's history begins.

use std::collections::VecDeque;
use std::time::Instant;

use crate::limits::{EARLY_AGE_MAX, EARLY_BYTES_MAX};
use crate::wire::{Data, Fragments};
use crate::{ChangeHeader, EntityId, Guid};

struct EarlyChange {
    arrived: Instant,
    writer: Guid,
    reader: EntityId,
    sequence: i64,
    header: ChangeHeader,
    fragments: Option<Fragments>,
    payload: Vec<u8>,
}

impl EarlyChange {
    fn cost(&self) -> usize {
        size_of::<Self>() + self.payload.len()
    }
}

#[derive(Default)]
pub(crate) struct EarlyChanges {
    changes: VecDeque<EarlyChange>,
    bytes: usize,
}

impl EarlyChanges {
    /// When it is full the newest are dropped, since the first samples are the ones to save.
    pub fn keep(&mut self, now: Instant, writer: Guid, reader: EntityId, data: &Data<'_>) {
        self.expire(now);
        if self.bytes + data.payload.len() < EARLY_BYTES_MAX && !data.filtered {
            let Data { sequence, fragments, .. } = *data;
            let (header, payload) = (data.header.clone(), data.payload.to_vec());
            let change = EarlyChange { arrived: now, writer, reader, sequence, header, fragments, payload };
            self.bytes += change.cost();
            self.changes.push_back(change);
        }
    }

    pub fn expire(&mut self, now: Instant) {
        while let Some(change) = self.changes.pop_front_if(|change| now - change.arrived > EARLY_AGE_MAX) {
            self.bytes -= change.cost();
        }
    }

    /// Keeps a link that ends and begins again from delivering them twice.
    pub fn discard(&mut self, writer: Guid) {
        self.changes.retain(|change| change.writer != writer);
        self.bytes = self.changes.iter().map(EarlyChange::cost).sum();
    }

    /// What `writer` sent to `reader` since that was made.
    pub fn between(&self, writer: Guid, reader: EntityId, since: Instant) -> impl Iterator<Item = Data<'_>> {
        let meant = move |it: &&EarlyChange| {
            it.writer == writer && it.arrived >= since && [reader, EntityId::UNKNOWN].contains(&it.reader)
        };
        self.changes.iter().filter(meant).map(|change| Data {
            sequence: change.sequence,
            header: change.header.clone(),
            filtered: false,
            fragments: change.fragments,
            payload: &change.payload,
            lent: None,
        })
    }
}
