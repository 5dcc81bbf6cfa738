//! Memory that two processes map. It has no name, so only who is handed its descriptor has it, and the system frees it
//! with its last user.
#![allow(unsafe_code)]

use std::io;
use std::ops::{Range, RangeInclusive};
use std::os::fd::OwnedFd;
use std::ptr::null_mut;
use std::sync::atomic::AtomicU64;

use rustix::fs::{self, MemfdFlags, Mode, SealFlags};
use rustix::mm::{self, MapFlags, ProtFlags};

/// What the peer may do with a segment.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    ReadWrite,
}

#[derive(Debug)]
pub struct Segment {
    start: *mut u8,
    bytes: usize,
}

// SAFETY: the mapping belongs to no thread, and is reached only through atomics and raw pointers.
unsafe impl Send for Segment {}
// SAFETY: as above.
unsafe impl Sync for Segment {}

impl Segment {
    /// Zeroed. A page costs memory only once it is touched.
    pub fn create(name: &str, bytes: usize, peers: Access) -> io::Result<(Self, OwnedFd)> {
        let file = fs::memfd_create(name, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        fs::fchmod(&file, Mode::RUSR | Mode::WUSR)?;
        fs::ftruncate(&file, bytes as u64)?;
        let segment = Self::map(&file, bytes, Access::ReadWrite)?;
        let writing = if peers == Access::Read { SealFlags::FUTURE_WRITE } else { SealFlags::empty() };
        fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL | writing)?;
        Ok((segment, file))
    }

    /// Maps a peer's. One that could shrink is refused, since reading it might then end this process.
    pub fn open(file: &OwnedFd, sizes: RangeInclusive<usize>, access: Access) -> io::Result<Self> {
        if !fs::fcntl_get_seals(file)?.contains(SealFlags::SHRINK) {
            return Err(io::Error::other("its segment is not sealed"));
        }
        let bytes = usize::try_from(fs::fstat(file)?.st_size).ok().filter(|bytes| sizes.contains(bytes));
        Self::map(file, bytes.ok_or_else(|| io::Error::other("its segment has a wrong size"))?, access)
    }

    fn map(file: &OwnedFd, bytes: usize, access: Access) -> io::Result<Self> {
        let protection = if access == Access::Read { ProtFlags::READ } else { ProtFlags::READ | ProtFlags::WRITE };
        // SAFETY: the system chooses the address, so no memory in use is replaced.
        let start = unsafe { mm::mmap(null_mut(), bytes, protection, MapFlags::SHARED, file, 0) }?;
        Ok(Self { start: start.cast(), bytes })
    }

    pub fn size(&self) -> usize {
        self.bytes
    }

    #[inline]
    fn at(&self, offset: usize, bytes: usize) -> *mut u8 {
        assert!(offset <= self.bytes && bytes <= self.bytes - offset);
        self.start.wrapping_add(offset)
    }

    #[inline]
    pub fn word(&self, offset: usize) -> &AtomicU64 {
        assert!(offset.is_multiple_of(8));
        // SAFETY: it is in bounds and aligned, and both sides use such words only as atomics.
        unsafe { AtomicU64::from_ptr(self.at(offset, 8).cast()) }
    }

    #[inline]
    pub fn copy_in(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: it is in bounds, and no reference to a ring's bytes is ever made.
        unsafe { self.at(offset, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    /// A peer that writes meanwhile can spoil the copy, and no more.
    #[inline]
    pub fn copy_out(&self, offset: usize, bytes: &mut [u8]) {
        // SAFETY: as above.
        unsafe { self.at(offset, bytes.len()).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) }
    }

    /// # Safety
    ///
    /// Nobody may write to the range while the result lives.
    #[inline]
    pub unsafe fn slice(&self, range: &Range<usize>) -> &[u8] {
        // SAFETY: it is in bounds, and the caller vouches for the rest.
        unsafe { std::slice::from_raw_parts(self.at(range.start, range.len()), range.len()) }
    }

    /// # Safety
    ///
    /// The segment must be this process's own, and nobody else may use the range while the result lives.
    #[inline]
    #[allow(clippy::mut_from_ref, reason = "a segment's slots have different owners")]
    pub unsafe fn slice_mut(&self, range: &Range<usize>) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.at(range.start, range.len()), range.len()) }
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        // SAFETY: every reference into the mapping borrows `self`.
        _ = unsafe { mm::munmap(self.start.cast(), self.bytes) };
    }
}
