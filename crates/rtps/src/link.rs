//! Addresses for the transports that are not UDP. They lie in the reserved block 100::/32, so that all else can treat
//! them as it does any address.

use std::net::{Ipv6Addr, SocketAddr};

const BLOCK: u128 = 0x0100_0000;

/// What a [`Link`] leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// All that its transport reaches.
    Everyone,
    /// One participant. Answers go back the same way, whatever locators that announces.
    Peer,
    /// One participant that was found another way. It carries no discovery, and can lend payloads.
    Shortcut,
}

/// A way to other participants that a transport knows by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub transport: u16,
    pub reach: Reach,
    pub number: u64,
    pub datagram_bytes: u16,
}

impl Link {
    /// What the receiver of a link is taken to queue.
    pub const BUFFER_BYTES: usize = 8 << 20;

    #[inline]
    pub fn address(self) -> SocketAddr {
        let bits =
            BLOCK << 96 | (self.reach as u128) << 80 | u128::from(self.transport) << 64 | u128::from(self.number);
        (Ipv6Addr::from_bits(bits), self.datagram_bytes).into()
    }

    #[inline]
    pub fn of(address: SocketAddr) -> Option<Self> {
        let SocketAddr::V6(address) = address else { return None };
        let bits = Some(address.ip().to_bits()).filter(|bits| bits >> 96 == BLOCK)?;
        let reach = match (bits >> 80) as u16 {
            0 => Reach::Everyone,
            1 => Reach::Peer,
            _ => Reach::Shortcut,
        };
        Some(Self { transport: (bits >> 64) as u16, reach, number: bits as u64, datagram_bytes: address.port() })
    }
}
