//! `list`, and its iterators. An iterator holds only the last name that it gave.

use std::collections::BTreeMap;
use std::ops::Bound;

use trunkline_access::{Principal, Right};
use trunkline_giop::{Fault, Ior, SystemException};

use super::directory::ROOT;
use super::name::Component;
use super::{Key, Naming, topic};
use crate::orb::{Done, Exception, Request, Service};

/// Clients forget to destroy them. Past this, the oldest goes, as the standard allows.
const ITERATORS_MAX: usize = 1024;

/// A name of one component, and 1 for a context.
type Listed = (Vec<Component>, u32);

#[derive(Clone)]
pub(super) struct Cursor {
    context: u64,
    after: Option<Component>,
}

pub(super) struct Iterators {
    cursors: BTreeMap<u64, Cursor>,
    last: u64,
}

impl Iterators {
    /// The numbers of an earlier run do not come again.
    pub fn new(now_ms: u64) -> Self {
        Self { cursors: BTreeMap::new(), last: now_ms << 16 }
    }

    pub fn get(&mut self, number: u64) -> Result<&mut Cursor, SystemException> {
        self.cursors.get_mut(&number).ok_or_else(|| Fault::ObjectNotExist.because("the iterator was destroyed"))
    }

    fn add(&mut self, cursor: Cursor) -> u64 {
        if self.cursors.len() >= ITERATORS_MAX {
            self.cursors.pop_first();
        }
        self.last += 1;
        self.cursors.insert(self.last, cursor);
        self.last
    }
}

impl Naming {
    /// Also says whether more follow.
    fn advance(
        &self,
        cursor: &mut Cursor,
        count: u32,
        principal: &Principal,
    ) -> Result<(Vec<Listed>, bool), SystemException> {
        let is_visible = |name: &String| [Right::Read, Right::Write].iter().any(|it| principal.may(*it, &topic(name)));
        let channels = if cursor.context == ROOT { self.channel_names() } else { Vec::new() };
        let channels = channels.into_iter().filter(is_visible).map(|id| Component { id, kind: String::new() });
        let mut found: BTreeMap<_, _> =
            channels.filter(|name| Some(name) > cursor.after.as_ref()).map(|name| (name, false)).collect();
        let (state, start) = (self.state.lock(), cursor.after.as_ref().map_or(Bound::Unbounded, Bound::Excluded));
        let bound = state.directory.context(cursor.context)?.range((start, Bound::Unbounded));
        found.extend(bound.take(count as usize + 1).map(|(name, binding)| (name.clone(), binding.is_context)));
        let has_more = found.len() > count as usize;
        let listed = found.into_iter().take(count as usize).map(|(name, is_context)| (vec![name], is_context.into()));
        let listed: Vec<Listed> = listed.collect();
        cursor.after = listed.last().map(|(name, _)| name[0].clone()).or(cursor.after.take());
        Ok((listed, has_more))
    }

    pub(super) fn list(
        &self,
        context: u64,
        principal: &Principal,
        request: &mut Request<'_>,
    ) -> Result<Done, Exception> {
        let mut cursor = Cursor { context, after: None };
        let (listed, has_more) = self.advance(&mut cursor, request.read()?, principal)?;
        let rest = has_more.then(|| Key::Iterator(self.state.lock().iterators.add(cursor)).reference(&self.orb));
        request.reply(&(listed, rest.unwrap_or_else(Ior::nil)))
    }

    pub(super) fn invoke_iterator(
        &self,
        number: u64,
        principal: &Principal,
        request: &mut Request<'_>,
    ) -> Result<Done, Exception> {
        let mut cursor = self.state.lock().iterators.get(number)?.clone();
        let count = match request.operation {
            "next_one" => 1,
            "next_n" => request.read()?,
            "destroy" => {
                self.state.lock().iterators.cursors.remove(&number);
                return request.reply(&());
            }
            _ => return Err(request.unknown_operation()),
        };
        if count == 0 {
            return Err(Fault::BadParam.because("next_n needs a number above 0").into());
        }
        let (mut listed, _) = self.advance(&mut cursor, count, principal)?;
        *self.state.lock().iterators.get(number)? = cursor;
        match request.operation {
            "next_one" => request.reply(&(!listed.is_empty(), listed.pop().unwrap_or_default())),
            _ => request.reply(&(!listed.is_empty(), listed)),
        }
    }
}
