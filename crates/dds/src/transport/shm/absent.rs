//! Stands in for shared memory on systems other than Linux. None of these types has a value.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use trunkline_rtps::{GuidPrefix, Link, SharedBytes, SharedPayload};

use super::{Address, Datagram, Inlet, Transport};
use crate::core::Core;
use crate::shell::Shared;

pub enum Hub {}
pub enum Pool {}
#[derive(Debug)]
pub enum Chunk {}
pub struct SharedMemory(pub Arc<Hub>);

macro_rules! uncallable {
    ($($visibility:vis fn $name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {$(
        $visibility fn $name(&self, $(_: $argument),*) $(-> $result)? {
            match *self {}
        }
    )*};
}

impl Hub {
    pub fn new(_: GuidPrefix, _: Link, _: Duration) -> io::Result<Arc<Self>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    uncallable! {
        pub fn connect(GuidPrefix) -> Option<SocketAddr>;
        pub fn disconnect(u64);
        pub fn send(u64, &[IoSlice<'_>], Option<&SharedPayload>);
        pub fn catch_up(&mut Core, GuidPrefix);
        pub fn is_polled() -> bool;
        pub fn poll(&Shared);
        pub fn poll_until(&Shared, Option<Instant>, impl Fn() -> bool) -> bool;
    }
}

impl Pool {
    pub fn new(_: usize, _: usize, _: usize) -> Option<Arc<Self>> {
        None
    }

    uncallable! { pub fn take() -> Option<Chunk>; }
}

impl Chunk {
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match *self {}
    }
}

impl SharedBytes for Chunk {
    uncallable! { fn bytes() -> &[u8]; }
}

impl Transport for SharedMemory {
    fn name(&self) -> &str {
        match *self.0 {}
    }

    fn start(&mut self, _: Inlet) -> io::Result<()> {
        match *self.0 {}
    }

    fn send(&mut self, _: Address, _: Datagram<'_>) {}
}
