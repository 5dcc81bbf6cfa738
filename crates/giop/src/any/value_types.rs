//! Instances of value types (9.3.4): shared, cyclic, chunked and truncated.
//!
//! All that is known of an instance is the TypeCode that it came under. One of a derived type is truncated to that.
//! What is written is never chunked, and has one repository id.

use super::copy::Copier;
use crate::exception::malformed;
use crate::reader::{INDIRECTION, VALUE_TAG_MIN};
use crate::type_code::{Node, Types};
use crate::{Encode, Kind, Reader, Result};

const HAS_CODEBASE: u32 = 1;
const HAS_ONE_ID: u32 = 2;
const HAS_ID_LIST: u32 = 6;
const IS_CHUNKED: u32 = 8;
const CUSTOM_MODIFIER: i16 = 1;
pub(super) const PLAIN_TAG: u32 = VALUE_TAG_MIN | HAS_ONE_ID;

enum Opening {
    /// It is null, or has been copied before.
    Done,
    /// It lies outside what is being copied.
    Elsewhere(isize),
    State {
        is_chunked: bool,
    },
}

impl Copier<'_> {
    pub(super) fn instance(&mut self, types: Types<'_>, node: &Node, r: &mut Reader<'_>) -> Result<()> {
        match self.open(node, r)? {
            Opening::Done => Ok(()),
            Opening::Elsewhere(position) => self.fetch(position, types, node, r),
            Opening::State { is_chunked } => {
                self.state(types, node, r)?;
                self.close(is_chunked, r)
            }
        }
    }

    fn state(&mut self, types: Types<'_>, node: &Node, r: &mut Reader<'_>) -> Result<()> {
        if node.kind == Kind::ValueBox {
            return self.value(types, node.content, r);
        }
        let base = types.resolved(node.content);
        if matches!(base.kind, Kind::Value | Kind::Event) {
            self.descend(r)?;
            self.state(types, base, r)?;
            self.ascend();
        }
        self.members(types, node, r)
    }

    #[inline(never)]
    fn open(&mut self, node: &Node, r: &mut Reader<'_>) -> Result<Opening> {
        if self.ended_from.is_some() {
            return malformed("a value type lacks some of its state");
        }
        let is_between_chunks = r.is_between_chunks();
        let mut tag = if is_between_chunks { r.word_after_chunk()? } else { r.read()? };
        let mut is_outside_chunk = is_between_chunks;
        if is_between_chunks && (1..VALUE_TAG_MIN).contains(&tag) {
            r.begin_chunk(tag)?;
            (tag, is_outside_chunk) = (r.read()?, false);
        }
        let opening = match tag {
            0 => {
                self.emit(|w| tag.encode(w));
                Opening::Done
            }
            INDIRECTION => self.shared(r.indirection()?),
            _ => return self.begin(tag, node, r),
        };
        if is_outside_chunk {
            r.set_chunked(true);
        }
        Ok(opening)
    }

    fn shared(&mut self, position: isize) -> Opening {
        let written = self.instances.as_ref().and_then(|instances| instances.get(&position));
        match (&mut self.out, written) {
            (Some(out), Some(written)) => out.indirection(*written),
            (Some(_), None) => return Opening::Elsewhere(position),
            (None, _) => {}
        }
        Opening::Done
    }

    fn begin(&mut self, tag: u32, node: &Node, r: &mut Reader<'_>) -> Result<Opening> {
        let position = r.position() as isize - 4;
        r.set_chunked(false);
        let (id, is_chunked) = (header(tag, r)?, tag & IS_CHUNKED != 0);
        let is_derived = node.kind != Kind::ValueBox && id.is_some_and(|id| id != node.id.as_bytes());
        if node.modifier == CUSTOM_MODIFIER {
            return malformed(format!("the value type {} marshals itself, so its layout is unknown", node.id));
        } else if is_derived && !is_chunked {
            return malformed(format!("a value derives from {}, and cannot be truncated to it", node.id));
        }
        if let Some(out) = &mut self.out {
            // Its id may have been an indirection, or missing.
            r.spend(node.id.len() / 8)?;
            self.instances.get_or_insert_default().insert(position, out.align(4).position());
            out.write(&PLAIN_TAG).name(&node.id);
        }
        self.chunked_depth += u32::from(is_chunked);
        r.set_chunked(is_chunked);
        Ok(Opening::State { is_chunked })
    }

    #[inline(never)]
    fn close(&mut self, is_chunked: bool, r: &mut Reader<'_>) -> Result<()> {
        if is_chunked {
            let mut depth = self.chunked_depth;
            // What comes before the end tag is the state of a derived type, and may hold instances of its own.
            while self.ended_from.is_none() {
                let word = r.word_after_chunk()?;
                match word as i32 {
                    end @ ..0 => match end.unsigned_abs().min(depth) {
                        from if from <= self.chunked_depth => self.ended_from = Some(from),
                        from => depth = from - 1,
                    },
                    _ if word < VALUE_TAG_MIN => r.begin_chunk(word)?,
                    _ => depth += header(word, r).map(|_| 1)?,
                }
            }
            self.ended_from = self.ended_from.filter(|from| *from < self.chunked_depth);
            self.chunked_depth -= 1;
        }
        r.set_chunked(self.chunked_depth > 0 && self.ended_from.is_none());
        Ok(())
    }

    /// Copies an instance that an earlier any of the message holds.
    #[inline(never)]
    fn fetch(&mut self, position: isize, types: Types<'_>, node: &Node, r: &mut Reader<'_>) -> Result<()> {
        let mut earlier = Box::new(r.at(position)?);
        if earlier.clone().read::<u32>()? == INDIRECTION {
            return malformed("an indirection leads to another");
        }
        let chunked_depth = std::mem::take(&mut self.chunked_depth);
        self.descend(&mut earlier)?;
        self.instance(types, node, &mut earlier)?;
        self.ascend();
        self.chunked_depth = chunked_depth;
        r.spend(r.steps_left() - earlier.steps_left() + earlier.position() - position as usize)
    }
}

/// Reads what follows a tag, and gives the repository id of the most derived type.
fn header<'a>(tag: u32, r: &mut Reader<'a>) -> Result<Option<&'a [u8]>> {
    if tag & !0xff != VALUE_TAG_MIN {
        return malformed(format!("{tag:#x} is not the tag of a value"));
    }
    if tag & HAS_CODEBASE != 0 {
        shared_string(r)?;
    }
    match tag & HAS_ID_LIST {
        0 => Ok(None),
        HAS_ONE_ID => shared_string(r).map(Some),
        HAS_ID_LIST => match r.read()? {
            INDIRECTION => {
                let position = r.indirection()?;
                let mut list = r.at(position)?;
                list.read::<u32>()?;
                shared_string(&mut list).map(Some)
            }
            count => (0..count).try_fold(None, |first, _| Ok(first.or(Some(shared_string(r)?)))),
        },
        _ => malformed(format!("{tag:#x} is not the tag of a value")),
    }
}

fn shared_string<'a>(r: &mut Reader<'a>) -> Result<&'a [u8]> {
    if r.clone().read::<u32>()? != INDIRECTION {
        return r.octets().map(unterminated);
    }
    r.read::<u32>()?;
    let position = r.indirection()?;
    r.at(position)?.octets().map(unterminated)
}

fn unterminated(string: &[u8]) -> &[u8] {
    string.strip_suffix(&[0]).unwrap_or(string)
}

/// In the stored syntax: gives the position of an instance and a reader at its state, or nothing if it is null. `r`
/// passes over the header or the indirection.
pub(super) fn enter<'a>(r: &mut Reader<'a>) -> Result<Option<(usize, Reader<'a>)>> {
    let (position, mut state) = match r.read()? {
        0 => return Ok(None),
        INDIRECTION => {
            let position = r.indirection()?;
            (position as usize, r.at(position + 4)?)
        }
        _ => (r.position() - 4, r.clone()),
    };
    state.octets()?;
    Ok(Some((position, state)))
}

/// A value type and its bases, the most basic first.
pub(super) fn lineage<'a>(types: Types<'a>, node: &'a Node) -> Vec<&'a Node> {
    let base = |node: &&'a Node| {
        let is_value = |node: &&Node| matches!(node.kind, Kind::Value | Kind::Event);
        Some(*node).filter(is_value).map(|node| types.resolved(node.content)).filter(is_value)
    };
    let mut lineage: Vec<_> = std::iter::successors(Some(node), base).take(crate::limits::VALUE_NESTING_MAX).collect();
    lineage.reverse();
    lineage
}
