//! The steady state allocates nothing, and large payloads are not copied on their way out.
#![allow(unsafe_code)] // An allocator cannot be written without it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::IoSlice;
use std::net::SocketAddr;
use std::time::Duration;

use trunkline_rtps::*;

use crate::node::Kind;
use crate::world::{World, ms};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// One direction of a network that itself allocates nothing.
struct Wire {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    largest_first_part: usize,
}

impl Network for Wire {
    fn send(&mut self, _: SocketAddr, parts: &[IoSlice<'_>], _: i32) {
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        self.ends.push(self.bytes.len());
        self.largest_first_part = self.largest_first_part.max(parts[0].len());
    }
}

struct Tally(usize);

impl Readers for Tally {
    fn deliver(&mut self, _: Delivery<'_>) -> Receipt {
        self.0 += 1;
        Receipt::Accepted
    }
}

fn carry(wire: &mut Wire, from: SocketAddr, to: &mut Participant, io: &mut Io<'_>) {
    let mut start = 0;
    for end in wire.ends.drain(..) {
        to.handle_datagram(io, from, &wire.bytes[start..end]);
        start = end;
    }
    wire.bytes.clear();
}

#[test]
fn the_steady_state_allocates_nothing() {
    for (bytes, burst, rounds, keep_last) in
        [(128, 1, 2_000, false), (128, 1, 2_000, true), (128, 500, 200, false), (1 << 20, 1, 20, false)]
    {
        let mut world = World::with(1, 2, true, |_, config| {
            config.description.lease = ms(600_000);
            config.receive_buffer_bytes = 4 << 20;
        });
        let (writer, _) = world.pair(Kind::Reliable);
        // Past the quick first announcements: the next is seconds away.
        world.run(ms(5_100));
        let (mut now, [sender, receiver]) = (world.now, &mut world.nodes[..]) else { unreachable!() };
        let wire =
            || Wire { bytes: Vec::with_capacity(4 << 20), ends: Vec::with_capacity(1_000), largest_first_part: 0 };
        let (mut out, mut back, mut tally, mut payload) = (wire(), wire(), Tally(0), Vec::new());
        let mut warm = 0;
        for round in 0..2 * rounds {
            if round == rounds {
                warm = ALLOCATIONS.get();
            }
            now += Duration::from_micros(50);
            let (participant, io) =
                (&mut sender.participant, &mut Io { now, network: &mut out, readers: &mut Tally(0) });
            for _ in 0..burst {
                payload.resize(bytes, 0);
                let header = ChangeHeader {
                    key_hash: Some([1; 16]),
                    source_timestamp: Some(Timestamp(round as i64)),
                    ..Default::default()
                };
                let sequence = participant.write(io, writer.entity, header, &mut payload);
                if keep_last {
                    participant.forget(writer.entity, SequenceNumber(sequence.0 - 1));
                }
            }
            participant.flush(io, writer.entity);
            carry(&mut back, receiver.address, participant, io);
            participant.handle_timeout(io);
            while participant.poll_event().is_some() {}
            let io = &mut Io { now, network: &mut back, readers: &mut tally };
            carry(&mut out, sender.address, &mut receiver.participant, io);
            receiver.participant.handle_timeout(io);
        }
        assert!(warm > 0, "the allocator counts");
        assert_eq!((ALLOCATIONS.get() - warm, tally.0), (0, 2 * rounds * burst), "{burst} of {bytes} bytes");
        assert!(bytes < 1 << 20 || out.largest_first_part < 200, "only headers are copied");
    }
}
