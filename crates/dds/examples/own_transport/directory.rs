//! A transport of one's own: Unix datagram sockets in a directory. It joins containers that share a volume and no network.

use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::{fs, io, thread};

use trunkline_dds::transport::{Address, Datagram, Inlet, Transport};

const DATAGRAM_BYTES_MAX: usize = 16_000;

pub struct Directory {
    path: PathBuf,
    /// The name of its socket. It precedes each datagram, so that the receiver knows whom to answer.
    number: u64,
    receiver: UnixDatagram,
    sender: UnixDatagram,
}

impl Directory {
    pub fn join(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        let number = fastrand::u64(..);
        let (receiver, sender) = (UnixDatagram::bind(path.join(number.to_string()))?, UnixDatagram::unbound()?);
        // `send` must never wait.
        sender.set_nonblocking(true)?;
        Ok(Self { path: path.into(), number, receiver, sender })
    }
}

impl Transport for Directory {
    fn name(&self) -> &str {
        "directory"
    }

    fn start(&mut self, inlet: Inlet) -> io::Result<()> {
        let (socket, mut buffer) = (self.receiver.try_clone()?, vec![0; 1 << 17]);
        thread::Builder::new().spawn(move || {
            while let Ok(bytes @ 1..) = socket.recv(&mut buffer) {
                if let Some((sender, datagram)) = buffer[..bytes].split_first_chunk() {
                    inlet.receive(u64::from_le_bytes(*sender), datagram);
                }
            }
        })?;
        Ok(())
    }

    fn send(&mut self, to: Address, datagram: Datagram<'_>) {
        let sockets = match to {
            Address::Peer(number) => vec![self.path.join(number.to_string())],
            _ => fs::read_dir(&self.path).into_iter().flatten().flatten().map(|entry| entry.path()).collect(),
        };
        let bytes = [&self.number.to_le_bytes()[..], &datagram.to_vec()].concat();
        // What a full queue refuses is lost, and DDS sends it again if it matters.
        sockets.iter().for_each(|socket| _ = self.sender.send_to(&bytes, socket));
    }

    fn datagram_bytes_max(&self) -> usize {
        DATAGRAM_BYTES_MAX
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        _ = self.receiver.shutdown(std::net::Shutdown::Both);
        _ = fs::remove_file(self.path.join(self.number.to_string()));
    }
}
