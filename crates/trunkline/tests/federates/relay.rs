//! Stands between federates and the RTI, to see what passes and to cut connections.

use std::collections::{BTreeSet, HashMap};
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use bytes::BytesMut;
use trunkline_fedpro::frame::{Frame, Kind};
use trunkline_fedpro::{Call, Callback, decode_outcome};

#[derive(Default)]
struct Record {
    /// By session and sequence number.
    open_calls: HashMap<(u64, u32), &'static str>,
    successful_calls: BTreeSet<&'static str>,
    callbacks: BTreeSet<&'static str>,
    resumptions: usize,
    streams: Vec<TcpStream>,
    is_closed: bool,
    /// Each connection is cut once it has carried this much in one direction.
    cut_after_bytes: Option<usize>,
}

pub struct Relay {
    pub address: String,
    record: Arc<Mutex<Record>>,
}

impl Relay {
    pub fn to(rti: &str) -> Self {
        let (listener, rti) = (TcpListener::bind("127.0.0.1:0").unwrap(), rti.to_owned());
        let relay = Self { address: listener.local_addr().unwrap().to_string(), record: Arc::default() };
        let record = relay.record.clone();
        std::thread::spawn(move || {
            for federate in listener.incoming().flatten().filter(|_| !record.lock().unwrap().is_closed) {
                let Ok(rti) = TcpStream::connect(&rti) else { continue };
                for (from, to) in [(&federate, &rti), (&rti, &federate)] {
                    let (from, to, record) = (from.try_clone().unwrap(), to.try_clone().unwrap(), record.clone());
                    to.set_nodelay(true).unwrap();
                    std::thread::spawn(move || carry(from, to, &record));
                }
                record.lock().unwrap().streams.push(federate);
            }
        });
        relay
    }

    pub fn cut_after(&self, bytes: usize) {
        self.record.lock().unwrap().cut_after_bytes = Some(bytes);
    }

    /// Cuts every connection, and takes no more.
    pub fn close(&self) {
        let mut record = self.record.lock().unwrap();
        record.is_closed = true;
        record.streams.iter().for_each(|stream| _ = stream.shutdown(Shutdown::Both));
    }

    pub fn successful_calls(&self) -> BTreeSet<&'static str> {
        self.record.lock().unwrap().successful_calls.clone()
    }

    pub fn callbacks(&self) -> BTreeSet<&'static str> {
        self.record.lock().unwrap().callbacks.clone()
    }

    pub fn resumptions(&self) -> usize {
        self.record.lock().unwrap().resumptions
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, record: &Mutex<Record>) {
    let (mut input, mut buffer, mut carried_bytes) = (BytesMut::new(), [0; 4096], 0);
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        let mut record = record.lock().unwrap();
        input.extend_from_slice(&buffer[..count]);
        while let Ok(Some(frame)) = Frame::take(&mut input, usize::MAX) {
            record.note(frame);
        }
        let room = record.cut_after_bytes.map_or(count, |limit| limit.saturating_sub(carried_bytes).min(count));
        drop(record);
        carried_bytes += room;
        if to.write_all(&buffer[..room]).is_err() || room < count {
            break;
        }
    }
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}

impl Record {
    fn note(&mut self, mut frame: Frame) {
        let header = frame.header;
        match header.kind {
            Kind::Call => {
                let call = Call::decode(&frame.body).map(|(_, call)| ((header.session, header.sequence), call.name()));
                self.open_calls.extend(call);
            }
            Kind::CallResponse => {
                let call = self.open_calls.remove(&(header.session, frame.word().unwrap()));
                self.successful_calls.extend(call.filter(|_| decode_outcome(&frame.body).unwrap().is_ok()));
            }
            Kind::Callback => self.callbacks.extend(Callback::decode(&frame.body).map(|callback| callback.name())),
            Kind::ResumeStatus => self.resumptions += 1,
            _ => {}
        }
    }
}
