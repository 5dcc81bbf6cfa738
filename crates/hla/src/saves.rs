//! Federations' saves, as notes in the broker's log. `docs/records.md` describes the layout.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use tokio::sync::Mutex;
use trunkline_broker::Broker;
use trunkline_message::{DecodeError, Reader, Writer};

use crate::host::wall_ms;
use crate::limits::{SAVE_BYTES_MAX, SAVE_OVERHEAD_BYTES, SAVES_BYTES_MAX};

const PREFIX: &[u8] = b"hla/save/";
const FORMAT_VERSION: u8 = 1;
/// The version, and the time of the save.
const HEAD_BYTES: usize = 9;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Save {
    pub federation: String,
    pub label: String,
    pub size_bytes: usize,
    pub saved_ms: u64,
}

impl Save {
    fn read(key: &[u8], value: &[u8]) -> Result<Self, DecodeError> {
        let (mut key, field) = (Reader::new(&key[PREFIX.len()..]), "a save");
        let mut text = || key.sized(field).map(|text| String::from_utf8_lossy(text).into_owned());
        let saved_ms = value.get(1..).and_then(<[u8]>::first_chunk).map_or(0, |time| u64::from_be_bytes(*time));
        Ok(Self { federation: text()?, label: text()?, size_bytes: value.len(), saved_ms })
    }

    fn weight_bytes(&self) -> usize {
        SAVE_OVERHEAD_BYTES + self.federation.len() + self.label.len() + self.size_bytes
    }
}

/// With both lengths in it, no key is the start of another.
fn key(federation: &str, label: &str) -> Vec<u8> {
    let mut key = PREFIX.to_vec();
    key.put_sized(federation.as_bytes());
    key.put_sized(label.as_bytes());
    key
}

/// A save takes the place of the one that has its key.
fn check_room(index: &BTreeMap<Vec<u8>, Save>, key: &[u8], save: &Save) -> Result<(), String> {
    let others: usize = index.iter().filter(|(other, _)| *other != key).map(|(_, it)| it.weight_bytes()).sum();
    if save.weight_bytes() > SAVE_BYTES_MAX {
        return Err(format!(
            "it has {} MB, and the limit is {}",
            save.weight_bytes().div_ceil(1 << 20),
            SAVE_BYTES_MAX >> 20
        ));
    } else if others + save.weight_bytes() > SAVES_BYTES_MAX {
        let limit = SAVES_BYTES_MAX >> 20;
        return Err(format!("saves have reached the limit of {limit} MB; DELETE /api/v1/hla/saves removes one"));
    }
    Ok(())
}

pub struct Saves {
    broker: Arc<Broker>,
    /// By key. It is held until a change is committed.
    index: Mutex<BTreeMap<Vec<u8>, Save>>,
}

impl Saves {
    pub fn open(broker: &Arc<Broker>) -> Arc<Self> {
        let notes = broker.connect(Waker::noop().clone(), wall_ms()).notes(PREFIX).into_iter();
        let index = notes.filter_map(|(key, value)| Save::read(&key, &value).ok().map(|save| (key, save))).collect();
        Arc::new(Self { broker: broker.clone(), index: Mutex::new(index) })
    }

    /// Oldest first.
    pub async fn list(&self) -> Vec<Save> {
        let mut saves: Vec<_> = self.index.lock().await.values().cloned().collect();
        saves.sort_by_key(|save| save.saved_ms);
        saves
    }

    /// Returns whether there was one.
    pub async fn delete(&self, federation: &str, label: &str) -> Result<bool, String> {
        let (key, mut index) = (key(federation, label), self.index.lock().await);
        if index.contains_key(&key) {
            self.commit(key.clone(), None).await?;
        }
        Ok(index.remove(&key).is_some())
    }

    /// Returns once it is synced.
    pub(crate) async fn store(&self, federation: &str, label: &str, state: &[u8]) -> Result<(), String> {
        let (key, mut index) = (key(federation, label), self.index.lock().await);
        let (size_bytes, saved_ms) = (HEAD_BYTES + state.len(), wall_ms());
        let save = Save { federation: federation.into(), label: label.into(), size_bytes, saved_ms };
        check_room(&index, &key, &save)?;
        self.commit(key.clone(), Some([&[FORMAT_VERSION][..], &saved_ms.to_be_bytes(), state].concat())).await?;
        index.insert(key, save);
        Ok(())
    }

    pub(crate) async fn load(&self, federation: &str, label: &str) -> Result<Option<Vec<u8>>, String> {
        let _committed = self.index.lock().await;
        let note = self.broker.connect(Waker::noop().clone(), wall_ms()).notes(&key(federation, label)).pop();
        let Some((_, mut value)) = note else { return Ok(None) };
        match value.first() {
            Some(&FORMAT_VERSION) if value.len() >= HEAD_BYTES => Ok(Some(value.split_off(HEAD_BYTES))),
            _ => Err(format!("it does not have format {FORMAT_VERSION}, which this program knows; use a newer one")),
        }
    }

    async fn commit(&self, key: Vec<u8>, value: Option<Vec<u8>>) -> Result<(), String> {
        let waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
        let mut client = self.broker.connect(waker, wall_ms());
        let barrier = client.put_note(key, value).and_then(|()| client.barrier()).map_err(|error| error.to_string())?;
        client.flush();
        poll_fn(|_| match self.broker.stopped() {
            Some(reason) => Poll::Ready(Err(reason.to_owned())),
            None if client.has_passed(barrier) => Poll::Ready(Ok(())),
            None => Poll::Pending,
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn weighing(bytes: usize) -> Save {
        Save { federation: String::new(), label: String::new(), size_bytes: bytes - SAVE_OVERHEAD_BYTES, saved_ms: 0 }
    }

    #[test]
    fn a_save_has_128_mb_at_most_and_all_have_256() {
        let mut index = BTreeMap::from([(b"a".to_vec(), weighing(128 << 20))]);
        assert_eq!(check_room(&index, b"b", &weighing(128 << 20)), Ok(()));
        let refusal = check_room(&index, b"b", &weighing((128 << 20) + 1)).unwrap_err();
        assert_eq!(refusal, "it has 129 MB, and the limit is 128");
        index.insert(b"b".to_vec(), weighing(127 << 20));
        assert_eq!(check_room(&index, b"c", &weighing(1 << 20)), Ok(()));
        assert!(check_room(&index, b"c", &weighing((1 << 20) + 1)).unwrap_err().contains("limit of 256 MB"));
        assert_eq!(check_room(&index, b"b", &weighing(128 << 20)), Ok(()));
    }
}
