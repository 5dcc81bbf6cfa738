//! Joins fragments into frames.
//!
//! A command's first fragment has the number that its thread took before it waited for the socket, and the rest get
//! theirs as they leave. So when threads send at once, several first fragments may precede all the others.

use super::packet::ID;
use crate::pipe::CODE_AT;

/// As many threads of one client may be sending large commands at once.
const FRAMES_MAX: usize = 256;

pub(super) struct Fragment {
    pub id: i32,
    /// Its place among the fragments as they came.
    pub arrival: u64,
    pub data: Vec<u8>,
    pub is_last: bool,
}

struct Unfinished {
    frame: Vec<u8>,
    total_bytes: usize,
    /// Of its first fragment, while it has no other.
    arrival: Option<u64>,
}

#[derive(Default)]
pub(super) struct Joiner(Vec<Unfinished>);

impl Joiner {
    pub fn held_bytes(&self) -> usize {
        self.0.iter().map(|unfinished| unfinished.frame.len()).sum()
    }

    pub fn add(&mut self, fragment: Fragment, frame_bytes_max: usize) -> Result<Option<Vec<u8>>, String> {
        let Fragment { id, arrival, data, is_last } = fragment;
        let is_under_way = self.0.iter().any(|unfinished| unfinished.arrival.is_none());
        let at = match data.first_chunk().filter(|_| !is_under_way && data.get(ID) == Some(&id.to_be_bytes()[..])) {
            Some(size) => {
                let size_bytes = u32::from_be_bytes(*size) as usize;
                if size_bytes > frame_bytes_max {
                    return Err(format!("a frame has {size_bytes} bytes, above the limit of {frame_bytes_max}"));
                } else if self.0.len() >= FRAMES_MAX {
                    return Err(format!("it has begun over {FRAMES_MAX} frames at once"));
                }
                self.0.push(Unfinished { frame: data, total_bytes: CODE_AT + size_bytes, arrival: Some(arrival) });
                self.0.len() - 1
            }
            None => {
                let at =
                    self.continued_by(arrival).ok_or("a fragment belongs to no frame, or it is unclear to which")?;
                self.0[at].arrival = None;
                self.0[at].frame.extend_from_slice(&data);
                at
            }
        };
        let Unfinished { frame, total_bytes, .. } = &self.0[at];
        match is_last {
            true if frame.len() == *total_bytes => Ok(Some(self.0.remove(at).frame)),
            false if frame.len() < *total_bytes => Ok(None),
            _ => Err("the fragments of a frame do not add up to its size; one may have been lost".into()),
        }
    }

    fn continued_by(&self, arrival: u64) -> Option<usize> {
        let find = |first: Option<u64>| self.0.iter().position(|unfinished| unfinished.arrival == first);
        find(None).or((self.0.len() == 1).then_some(0)).or_else(|| find(Some(arrival - 1)))
    }
}
