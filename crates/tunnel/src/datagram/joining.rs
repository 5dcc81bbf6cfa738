//! Joins fragments into frames.
//!
//! A command's first fragment has the number that its thread took before it waited for the socket, and the rest get
//! theirs as they leave. So when threads send at once, a first fragment's number may lie before or among those of other
//! commands. Each command leaves in one go, though, so the order of arrival tells them apart.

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
    latest_arrival: u64,
    /// It has more than its first fragment, which only one can at a time.
    is_under_way: bool,
}

#[derive(Default)]
pub(super) struct Joiner(Vec<Unfinished>);

impl Joiner {
    pub fn held_bytes(&self) -> usize {
        self.0.iter().map(|unfinished| unfinished.frame.len()).sum()
    }

    pub fn add(&mut self, fragment: Fragment, frame_bytes_max: usize) -> Result<Option<Vec<u8>>, String> {
        let Fragment { id, arrival, data, is_last } = fragment;
        let followed = self.0.iter().position(|unfinished| unfinished.latest_arrival + 1 == arrival);
        let is_first = followed.is_none() && data.get(ID) == Some(&id.to_be_bytes()[..]);
        let at = match data.first_chunk().filter(|_| is_first) {
            Some(size) => {
                let size_bytes = u32::from_be_bytes(*size) as usize;
                if size_bytes > frame_bytes_max {
                    return Err(format!("a frame has {size_bytes} bytes, above the limit of {frame_bytes_max}"));
                } else if self.0.len() >= FRAMES_MAX {
                    return Err(format!("it has begun over {FRAMES_MAX} frames at once"));
                }
                let total_bytes = CODE_AT + size_bytes;
                self.0.push(Unfinished { frame: data, total_bytes, latest_arrival: arrival, is_under_way: false });
                self.0.len() - 1
            }
            None => {
                let under_way = self.0.iter().position(|unfinished| unfinished.is_under_way);
                let at = under_way.or(followed).or((self.0.len() == 1).then_some(0));
                let at = at.ok_or("a fragment belongs to no frame, or it is unclear to which")?;
                (self.0[at].latest_arrival, self.0[at].is_under_way) = (arrival, true);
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
}
