//! The socket beside a ring. It hands over segments, wakes the receiver, and tells of either side's end.
//!
//! Its name is abstract, so it belongs to one network namespace and leaves no file. Both sides check the other's user.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::Errno;
use rustix::net::{self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer};
use rustix::net::{SendAncillaryMessage, SendFlags, SocketAddrUnix, SocketFlags, SocketType};
use trunkline_rtps::GuidPrefix;

use super::FORMAT_VERSION;

const FLAGS: SocketFlags = SocketFlags::CLOEXEC.union(SocketFlags::NONBLOCK);
const BACKLOG: i32 = 1024;
/// A kind, and twelve bytes.
const NOTICE_BYTES: usize = 13;

pub enum Notice<File = OwnedFd> {
    /// The first: who the sender is, and its ring.
    Hello(GuidPrefix, File),
    /// Memory that loaned samples lie in, and the number that records call it by.
    Slab(u64, File),
    Wake,
    /// The other side ends the link on purpose. Without this, the end of the socket is the end of its process.
    Leave,
}

pub enum Heard {
    Notice(Notice),
    Nothing,
    HungUp,
}

fn socket() -> io::Result<OwnedFd> {
    Ok(net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, FLAGS, None)?)
}

fn name_of(participant: GuidPrefix) -> io::Result<SocketAddrUnix> {
    Ok(SocketAddrUnix::new_abstract_name(format!("trunkline-dds/{FORMAT_VERSION}/{participant}").as_bytes())?)
}

pub fn listen(own: GuidPrefix) -> io::Result<OwnedFd> {
    let socket = socket()?;
    net::bind(&socket, &name_of(own)?)?;
    net::listen(&socket, BACKLOG)?;
    Ok(socket)
}

/// Nothing that it does waits.
#[derive(Debug)]
pub struct Channel(OwnedFd);

impl Channel {
    pub fn connect(peer: GuidPrefix) -> io::Result<Self> {
        let socket = socket()?;
        net::connect(&socket, &name_of(peer)?)?;
        Self::of_own_user(socket)
    }

    pub fn accept(listener: &OwnedFd) -> io::Result<Self> {
        Self::of_own_user(net::accept_with(listener, FLAGS)?)
    }

    fn of_own_user(socket: OwnedFd) -> io::Result<Self> {
        if net::sockopt::socket_peercred(&socket)?.uid != rustix::process::geteuid() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it belongs to another user"));
        }
        Ok(Self(socket))
    }

    pub fn send(&self, notice: Notice<BorrowedFd<'_>>) -> io::Result<()> {
        let mut bytes = [0; NOTICE_BYTES];
        let (kind, body, file): (u8, &[u8], _) = match notice {
            Notice::Hello(ref prefix, file) => (1, &prefix.0, Some([file])),
            Notice::Slab(id, file) => (2, &id.to_le_bytes(), Some([file])),
            Notice::Wake => (3, &[], None),
            Notice::Leave => (4, &[], None),
        };
        bytes[0] = kind;
        bytes[1..=body.len()].copy_from_slice(body);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if let Some(files) = &file {
            control.push(SendAncillaryMessage::ScmRights(files));
        }
        net::sendmsg(&self.0, &[IoSlice::new(&bytes)], &mut control, SendFlags::NOSIGNAL)?;
        Ok(())
    }

    pub fn receive(&self) -> io::Result<Heard> {
        let mut bytes = [0; NOTICE_BYTES];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let received = loop {
            match net::recvmsg(&self.0, &mut [IoSliceMut::new(&mut bytes)], &mut control, RecvFlags::CMSG_CLOEXEC) {
                // A reset is reported once, ahead of what was sent before it.
                Err(Errno::CONNRESET | Errno::INTR) => {}
                Err(Errno::AGAIN) => return Ok(Heard::Nothing),
                outcome => break outcome?.bytes,
            }
        };
        let file = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut files) => files.next(),
            _ => None,
        });
        let [kind, body @ ..] = bytes;
        let [id @ .., _, _, _, _] = body;
        Ok(Heard::Notice(match (received, kind, file) {
            (0, ..) => return Ok(Heard::HungUp),
            (NOTICE_BYTES, 1, Some(file)) => Notice::Hello(GuidPrefix(body), file),
            (NOTICE_BYTES, 2, Some(file)) => Notice::Slab(u64::from_le_bytes(id), file),
            (NOTICE_BYTES, 3, None) => Notice::Wake,
            (NOTICE_BYTES, 4, None) => Notice::Leave,
            _ => return Err(io::Error::other("it sent a malformed notice, or this process may open no more files")),
        }))
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        _ = self.send(Notice::Leave);
    }
}
