//! Takes in what the rings hold, and follows the links as they come and go. Records are taken under the core's lock, so
//! any thread may do it and their order is kept.

use std::io::ErrorKind;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rustix::event::{Timespec, epoll};
use trunkline_rtps::GuidPrefix;

use super::channel::{Channel, Notice};
use super::inbound::Inbound;
use super::ring::BODY_BYTES_MAX;
use super::{End, Hub, LISTENER};
use crate::core::Core;
use crate::limits::SHARED_MEMORY_PEERS_MAX;
use crate::shell::Shared;
use crate::transport::Inlet;

const TIDY_PERIOD: Duration = Duration::from_secs(1);
/// The sockets get their turn after so many records.
pub(super) const RECORDS_PER_TURN: usize = 256;
/// How long the thread rests when it cannot accept, as when the process may open no more files.
const ACCEPT_PAUSE: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Inbounds {
    links: Vec<Inbound>,
    /// Whose turn it is.
    next: usize,
    /// Made for the first record.
    body: Vec<u8>,
}

impl Inbounds {
    pub fn leave_all(&mut self) {
        self.links.drain(..).for_each(|link| _ = link.channel.send(Notice::Leave));
    }

    #[inline]
    pub fn has_records(&self) -> bool {
        self.links.iter().any(Inbound::has_records)
    }

    /// Returns whether it is safe to sleep.
    pub fn wish_to_be_woken(&self) -> bool {
        self.links.iter().flat_map(|link| &link.attached).for_each(|attached| attached.ring.wish_to_be_woken());
        !self.has_records()
    }
}

impl Hub {
    pub(super) fn run(&self, inlet: &Inlet) {
        let (mut tidy_at, mut timeout) = (Instant::now() + TIDY_PERIOD, TIDY_PERIOD);
        let (mut events, mut busy_at) = ([MaybeUninit::<epoll::Event>::uninit(); 32], None);
        loop {
            let waited = epoll::wait(&self.sockets, &mut events, Timespec::try_from(timeout).ok().as_ref());
            if self.is_closed.load(Ordering::Relaxed) {
                return;
            }
            let Some(shared) = inlet.shared() else {
                std::thread::sleep(ACCEPT_PAUSE);
                continue;
            };
            for event in waited.iter().flat_map(|(ready, _)| ready.iter()) {
                self.handle_socket(&shared, event.data.u64());
            }
            if Instant::now() >= tidy_at {
                self.tidy(&shared);
                tidy_at = Instant::now() + TIDY_PERIOD;
            }
            timeout = self.serve(&shared, &mut busy_at).unwrap_or(TIDY_PERIOD);
        }
    }

    /// Takes one record, from each ring in turn.
    #[inline]
    pub(super) fn receive_one(&self, core: &mut Core) {
        let inbound = &mut *self.inbound.lock();
        let count = inbound.links.len();
        let mut turns = (0..count).map(|step| (inbound.next + step) % count);
        if let Some(index) = turns.find(|&index| inbound.links[index].has_records()) {
            inbound.next = index + 1;
            self.receive_from(core, inbound, index);
        }
    }

    #[inline]
    fn receive_from(&self, core: &mut Core, inbound: &mut Inbounds, index: usize) {
        let link = &mut inbound.links[index];
        // Answers go back the same way.
        if let Some(attached) = &mut link.attached
            && std::mem::take(&mut attached.is_new)
        {
            core.open_shortcut(attached.peer);
        }
        if inbound.body.is_empty() {
            inbound.body = vec![0; BODY_BYTES_MAX];
        }
        if let Some(arrival) = inbound.body.first_chunk_mut().and_then(|body| link.pop(body)) {
            core.handle_lending(self.address_of(link.number), &inbound.body[..arrival.bytes], arrival.sample.as_ref());
        }
    }

    /// Takes all that `peer` has sent so far, also over a link that it has only just opened.
    pub fn catch_up(&self, core: &mut Core, peer: GuidPrefix) {
        let inbound = &mut *self.inbound.lock();
        self.accept(inbound);
        for index in 0..inbound.links.len() {
            let link = &mut inbound.links[index];
            if link.attached.is_none() {
                link.listen();
                // The thread has missed the hello, and may be asleep.
                link.attached.iter().for_each(|attached| attached.ring.wish_to_be_woken());
                self.empty(core, inbound, index);
            } else if link.attached.as_ref().is_some_and(|attached| attached.peer == peer) {
                self.empty(core, inbound, index);
            }
        }
    }

    fn empty(&self, core: &mut Core, inbound: &mut Inbounds, index: usize) {
        let mut left = inbound.links[index].attached.as_ref().map_or(0, |attached| attached.ring.backlog());
        while left > 0 && inbound.links[index].has_records() {
            self.receive_from(core, inbound, index);
            left -= 1;
        }
    }

    /// Returns false if some could not be accepted.
    fn accept(&self, inbound: &mut Inbounds) -> bool {
        for _ in 0..SHARED_MEMORY_PEERS_MAX {
            match Channel::accept(&self.listener) {
                Ok(channel) if inbound.links.len() < SHARED_MEMORY_PEERS_MAX => {
                    inbound.links.extend(self.watch(&channel).map(|number| Inbound::new(number, channel)));
                }
                Err(error) if error.kind() != ErrorKind::PermissionDenied => {
                    return error.kind() == ErrorKind::WouldBlock;
                }
                _ => {}
            }
        }
        true
    }

    fn handle_socket(&self, shared: &Shared, number: u64) {
        let mut inbound = self.inbound.lock();
        if number == LISTENER {
            if !self.accept(&mut inbound) {
                drop(inbound);
                std::thread::sleep(ACCEPT_PAUSE);
            }
        } else if let Some(link) = inbound.links.iter_mut().find(|link| link.number == number) {
            link.listen();
            if link.end.is_some() {
                drop(inbound);
                shared.receive(|core| self.remove_ended(core));
            }
        } else {
            drop(inbound);
            self.handle_outbound_socket(shared, number);
        }
    }

    fn remove_ended(&self, core: &mut Core) {
        let inbound = &mut *self.inbound.lock();
        while let Some(index) = inbound.links.iter().position(|link| link.end.is_some()) {
            self.empty(core, inbound, index);
            let link = inbound.links.swap_remove(index);
            // The socket stays open while samples are borrowed.
            _ = epoll::delete(&self.sockets, &*link.channel);
            if let Some(attached) = link.attached.filter(|_| link.end == Some(End::Died)) {
                core.note_departure(attached.peer);
            }
        }
    }

    fn handle_outbound_socket(&self, shared: &Shared, number: u64) {
        let mut outbound = self.outbound.lock();
        let Some((peer, (end, has_hung_up))) =
            outbound.get_mut(&number).and_then(|link| Some((link.peer, link.listen()?)))
        else {
            return;
        };
        if let Some(link) = has_hung_up.then(|| outbound.remove(&number)).flatten() {
            _ = epoll::delete(&self.sockets, &link.channel);
        }
        drop(outbound);
        shared.receive(|core| {
            core.give_up_shortcut(peer, self.address_of(number));
            if end == End::Died {
                self.catch_up(core, peer);
                core.note_departure(peer);
            }
        });
    }

    fn tidy(&self, shared: &Shared) {
        let given_up: Vec<_> = self
            .outbound
            .lock()
            .iter_mut()
            .filter_map(|(&number, link)| link.tidy(Instant::now()).then_some((link.peer, number)))
            .collect();
        for (peer, number) in given_up {
            shared.with(|core| core.give_up_shortcut(peer, self.address_of(number)));
        }
        if self.inbound.lock().links.iter().any(|link| link.end.is_some()) {
            shared.receive(|core| self.remove_ended(core));
        }
    }
}
