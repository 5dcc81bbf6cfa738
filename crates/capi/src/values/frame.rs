//! Types whose structs lie in a payload just as they lie in memory, so that they need no copying.

use trunkline_dds::types::Encoding;
use trunkline_dds::types::compiled::NodeKind;

use super::{Layout, Members, Value};
use crate::failure::{Code, Outcome};

pub struct Frame {
    /// What precedes the struct.
    pub head: Vec<u8>,
    pub payload_bytes: usize,
}

impl Layout {
    pub fn require_fixed_size(&self) -> Outcome {
        match self.parts[0].has_pointers {
            true => {
                Err(Code::Unsupported.because("only a type without strings, sequences and pointers can be borrowed"))
            }
            false => Ok(()),
        }
    }

    pub fn align(&self) -> usize {
        self.parts[0].shape.align()
    }

    pub fn frame(&self, encoding: Encoding) -> Option<&Frame> {
        self.frames[usize::from(encoding == Encoding::Xcdr2)].get_or_init(|| self.find_frame(encoding)).as_ref()
    }

    /// Serializes noise without a zero in it. Padding or a header between members would change it.
    fn find_frame(&self, encoding: Encoding) -> Option<Frame> {
        let mut nodes = self.codec.nodes().iter();
        let takes_any_bytes = nodes
            .all(|node| node.bulk().is_some() || matches!(node.kind, NodeKind::Struct(_) | NodeKind::Array { .. }));
        if !takes_any_bytes || self.parts[0].has_pointers {
            return None;
        }
        let (noise, mut payload) = (Vec::from_iter((1..=251).cycle().take(self.size())), Vec::<u8>::new());
        self.encode(Value(noise.as_ptr()), Members::All, encoding, &mut payload).ok()?;
        let head = payload[..payload.len() - usize::from(payload[3] & 3)].strip_suffix(&noise[..])?;
        Some(Frame { head: head.to_vec(), payload_bytes: payload.len() })
    }

    /// The struct within a payload, if it can be used there.
    pub fn in_place(&self, payload: &[u8]) -> Option<*const u8> {
        let mut frames = [Encoding::Xcdr1, Encoding::Xcdr2].into_iter().filter_map(|encoding| self.frame(encoding));
        let frame = frames.find(|frame| payload.len() == frame.payload_bytes && payload.starts_with(&frame.head))?;
        Some(payload[frame.head.len()..].as_ptr()).filter(|at| at.addr() % self.align() == 0)
    }
}
