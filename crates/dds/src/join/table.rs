//! The last value of each instance of one topic, and the indexes by which other topics find them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use trunkline_types::{Codec, DynamicType, Strictness, assignable};

/// What a row costs beside its bytes.
const ROW_OVERHEAD_BYTES: usize = 256;

#[derive(Clone)]
pub(super) struct Row {
    pub key: Vec<u8>,
    pub payload: Vec<u8>,
    /// As JSON, in which equal values are equal text whatever their types' sizes and bounds.
    pub cells: Vec<Box<str>>,
    /// Whether it has no writers.
    pub is_abandoned: bool,
}

impl Row {
    pub fn bytes(&self) -> usize {
        ROW_OVERHEAD_BYTES
            + self.key.len() * 2
            + self.payload.len()
            + self.cells.iter().map(|cell| cell.len()).sum::<usize>()
    }
}

/// `None` if a value is absent, since that equals nothing.
pub(super) fn index_key<'a>(values: impl Iterator<Item = &'a str>) -> Option<String> {
    values.map(|value| (value != "null").then_some([value, ","])).try_fold(String::new(), |mut key, pieces| {
        key.extend(pieces?);
        Some(key)
    })
}

struct Index {
    cells: Vec<usize>,
    rows: HashMap<String, BTreeSet<u64>>,
}

impl Index {
    fn key_of(&self, row: &Row) -> Option<String> {
        index_key(self.cells.iter().map(|&cell| &*row.cells[cell]))
    }
}

#[derive(Default)]
pub(super) struct Table {
    pub codec: Option<Codec>,
    /// The writers' types that were compared with that, whether for XCDR1, and why one does not fit.
    judged: Vec<(DynamicType, bool, Result<(), String>)>,
    /// By the order in which they last changed, so that results come in an order that depends on nothing else.
    rows: BTreeMap<u64, Row>,
    by_key: HashMap<Vec<u8>, u64>,
    indexes: Vec<Index>,
    abandoned: BTreeSet<u64>,
    pub bytes: usize,
    next_number: u64,
}

impl Table {
    pub fn check_type(&mut self, writer: &DynamicType, is_xcdr1: bool) -> Result<(), String> {
        const JUDGED_MAX: usize = 64;
        let is_same =
            |known: &DynamicType| std::sync::Arc::ptr_eq(known.set(), writer.set()) && known.root() == writer.root();
        let Some(own) = self.codec.as_ref().map(Codec::ty).filter(|own| !is_same(own)) else { return Ok(()) };
        if let Some((.., verdict)) = self.judged.iter().find(|(known, was, _)| *was == is_xcdr1 && is_same(known)) {
            return verdict.clone();
        }
        let verdict = assignable(own, writer, Strictness { is_xcdr1, ..Strictness::default() }).map_err(|cause| {
            format!("its type {} does not fit {}, which came first: {cause}", writer.name(), own.name())
        });
        self.judged.truncate(JUDGED_MAX - 1);
        self.judged.insert(0, (writer.clone(), is_xcdr1, verdict.clone()));
        verdict
    }

    /// Empties the table, which from now on has these indexes.
    pub fn reset(&mut self, indexes: &[Vec<usize>]) -> Vec<Row> {
        let indexes = indexes.iter().map(|cells| Index { cells: cells.clone(), rows: HashMap::new() }).collect();
        let fresh = Self { codec: self.codec.take(), indexes, next_number: self.next_number, ..Self::default() };
        std::mem::replace(self, fresh).rows.into_values().collect()
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.values()
    }

    pub fn get(&self, key: &[u8]) -> Option<&Row> {
        self.rows.get(self.by_key.get(key)?)
    }

    pub fn find(&self, index: usize, key: &str) -> impl Iterator<Item = &Row> {
        self.indexes[index].rows.get(key).into_iter().flatten().map(|number| &self.rows[number])
    }

    /// The key of the row that has been without writers for longest, if there are more such rows than `max`.
    pub fn surplus(&self, max: usize) -> Option<Vec<u8>> {
        self.abandoned.first().filter(|_| self.abandoned.len() > max).map(|number| self.rows[number].key.clone())
    }

    /// There must be no row with its key.
    pub fn insert(&mut self, row: Row) {
        let number = self.next_number;
        self.next_number += 1;
        for index in &mut self.indexes {
            if let Some(key) = index.key_of(&row) {
                index.rows.entry(key).or_default().insert(number);
            }
        }
        if row.is_abandoned {
            self.abandoned.insert(number);
        }
        self.bytes += row.bytes();
        self.by_key.insert(row.key.clone(), number);
        self.rows.insert(number, row);
    }

    pub fn remove(&mut self, key: &[u8]) -> Option<Row> {
        let number = self.by_key.remove(key)?;
        let row = self.rows.remove(&number)?;
        for index in &mut self.indexes {
            if let Some(key) = index.key_of(&row)
                && let Some(numbers) = index.rows.get_mut(&key)
                && numbers.remove(&number)
                && numbers.is_empty()
            {
                index.rows.remove(&key);
            }
        }
        self.abandoned.remove(&number);
        self.bytes -= row.bytes();
        Some(row)
    }
}
