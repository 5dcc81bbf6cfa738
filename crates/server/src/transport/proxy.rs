//! HAProxy's PROXY protocol, versions 1 and 2, by which a load balancer passes on the client's address.

use std::io;
use std::net::{IpAddr, SocketAddr};

use super::replay::Replay;
use super::{Stream, detect, violation};

const TEXT_SIGNATURE: &[u8] = b"PROXY ";
const BINARY_SIGNATURE: &[u8] = b"\r\n\r\n\0\r\nQUIT\n";
/// The specification's limit, line end included. A binary header is bounded by its 16-bit length.
const TEXT_BYTES_MAX: usize = 107;

#[derive(Debug, PartialEq)]
struct Header {
    size_bytes: usize,
    /// Absent when the proxy speaks for itself, as in a health check, or for a client that has no IP address.
    source: Option<SocketAddr>,
}

pub(super) async fn read_header<S: Stream>(stream: &mut Replay<S>) -> io::Result<Option<SocketAddr>> {
    loop {
        if let Some(header) = parse(stream.unread())? {
            stream.skip(header.size_bytes);
            return Ok(header.source);
        }
        stream.look_further().await?;
    }
}

/// For the fuzzer: the size of the header at the front of `input`, once it is whole.
pub fn proxy_header_bytes(input: &[u8]) -> io::Result<Option<usize>> {
    Ok(parse(input)?.map(|header| header.size_bytes))
}

/// Gives `None` until the header is whole.
fn parse(input: &[u8]) -> io::Result<Option<Header>> {
    if let Some(rest) = input.strip_prefix(BINARY_SIGNATURE) {
        let Some((&[command, family, high, low], rest)) = rest.split_first_chunk() else { return Ok(None) };
        let Some(block) = rest.get(..usize::from(u16::from_be_bytes([high, low]))) else { return Ok(None) };
        let source = binary_source(command, family, block).ok_or_else(malformed)?;
        Ok(Some(Header { size_bytes: input.len() - rest.len() + block.len(), source }))
    } else if input.starts_with(TEXT_SIGNATURE) {
        let Some(end) = memchr::memmem::find(&input[..input.len().min(TEXT_BYTES_MAX)], b"\r\n") else {
            return if input.len() < TEXT_BYTES_MAX { Ok(None) } else { Err(malformed()) };
        };
        let source = str::from_utf8(&input[..end]).ok().and_then(text_source).ok_or_else(malformed)?;
        Ok(Some(Header { size_bytes: end + 2, source }))
    } else if BINARY_SIGNATURE.starts_with(input) || TEXT_SIGNATURE.starts_with(input) {
        Ok(None)
    } else {
        Err(detect::unexpected(input, "a PROXY header"))
    }
}

fn malformed() -> io::Error {
    violation("its PROXY header is malformed")
}

fn text_source(line: &str) -> Option<Option<SocketAddr>> {
    match line.split(' ').collect::<Vec<_>>()[1..] {
        ["UNKNOWN", ..] => Some(None),
        [family @ ("TCP4" | "TCP6"), source, destination, source_port, destination_port] => {
            let address = |host: &str, port: &str| {
                let host = host.parse::<IpAddr>().ok().filter(|host| host.is_ipv4() == (family == "TCP4"))?;
                Some(SocketAddr::new(host, port.parse().ok()?))
            };
            address(destination, destination_port).and(address(source, source_port)).map(Some)
        }
        _ => None,
    }
}

fn binary_source(command: u8, family: u8, block: &[u8]) -> Option<Option<SocketAddr>> {
    const LOCAL: u8 = 0x20;
    const PROXY: u8 = 0x21;
    /// The block holds both hosts and then both ports, the source's first.
    fn source<const HOST_BYTES: usize>(block: &[u8]) -> Option<SocketAddr>
    where
        IpAddr: From<[u8; HOST_BYTES]>,
    {
        let &[high, low, _, _] = block.get(2 * HOST_BYTES..)?.first_chunk()?;
        Some(SocketAddr::new(IpAddr::from(*block.first_chunk()?), u16::from_be_bytes([high, low])))
    }
    match (command, family >> 4) {
        (LOCAL, _) | (PROXY, 0 | 3) => Some(None),
        (PROXY, 1) => source::<4>(block).map(Some),
        (PROXY, 2) => source::<16>(block).map(Some),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_read_only_once_it_is_whole() {
        let binary = [BINARY_SIGNATURE, &[0x21, 0x11, 0, 15, 192, 0, 2, 1, 192, 0, 2, 2, 0, 7, 0, 9, 4, 0, 0]].concat();
        for header in [b"PROXY TCP4 192.0.2.1 192.0.2.2 7 9\r\n", &binary[..]] {
            assert!((0..header.len()).all(|end| parse(&header[..end]).unwrap().is_none()));
            let expected = Header { size_bytes: header.len(), source: "192.0.2.1:7".parse().ok() };
            assert_eq!(parse(&[header, b"CONNECT"].concat()).unwrap(), Some(expected));
        }
    }
}
