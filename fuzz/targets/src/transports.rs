//! What carries a protocol, and what brokers say to each other: the HTTP and UDP tunnels, the PROXY header, WebSocket
//! frames, the frames of links and clusters, and OpenWire as a client reads it.

use std::time::{Duration, Instant};

use trunkline_message::{Address, Body, Envelope, Headers, Message, Serial};
use trunkline_openwire::{Decoded, Decoder, Encoder, Settings};
use trunkline_server::{proxy_header_bytes, websocket_payload};
use trunkline_tunnel::{Conversation, Exceptions, Options, Terms, inflate, to_frame, to_xml};

use crate::input::{self, join, step, with_size};
use crate::node::{FORMATS, START_MS};
use crate::{Target, sessions};

pub const TARGET: Target = Target {
    name: "transports",
    run: |input| input::one_of(&[xstream, openwire, datagrams, gzip, proxy, websocket, link, cluster], input),
    seeds,
    words: &["tunnel/src/xstream"],
    memory_mb_max: 128,
};

const BYTES_MAX: usize = 1 << 20;

fn xstream(input: &[u8]) -> bool {
    let Some(frame) = str::from_utf8(input).ok().and_then(|xml| to_frame(xml, BYTES_MAX).ok()) else { return false };
    openwire(&step(0, &frame[4..]));
    true
}

/// Any command, in the encoding that the first byte chooses, must be written as something that reads the same.
fn openwire(input: &[u8]) -> bool {
    let Some((&form, body)) = input.split_first() else { return false };
    let (version, tight, cache_slots) = (12 - (form >> 2) % 7, form & 1 != 0, if form & 2 == 0 { 0 } else { 8 });
    let (settings, bytes) = (Settings { version, tight, cache_slots, ..Settings::default() }, with_size(body));
    let rewrite = |bytes: &[u8]| {
        let Decoded::Frame { frame, .. } = Decoder::new(settings).decode(bytes).ok()? else { return None };
        let mut out = Vec::new();
        Encoder::new(settings).encode(&frame, &mut out).ok().map(|()| out)
    };
    let Some(written) = rewrite(&bytes) else { return false };
    assert_eq!(rewrite(&written).as_ref(), Some(&written));
    if let (0, Ok(xml)) = (form, to_xml(&written, Exceptions::Jakarta)) {
        let _ = to_frame(&xml, BYTES_MAX);
    }
    true
}

fn datagrams(input: &[u8]) -> bool {
    let handshake_timeout = Duration::from_secs(10);
    let terms = Terms { options: Options::default(), clients_max: 1, message_bytes_max: BYTES_MAX, handshake_timeout };
    let (mut now, mut has_command) = (Instant::now(), false);
    let mut conversation = Conversation::new(terms, 0, now);
    for (wait, bytes) in input::steps(input) {
        now += Duration::from_millis(u64::from(wait) * 20);
        if conversation.receive(&with_size(bytes), now).is_err() {
            break;
        }
        while let Some(command) = conversation.take_command() {
            has_command = true;
            conversation.send(command, now);
        }
        assert!((0..100_000).any(|_| !matches!(conversation.poll(now), Ok(Some(_)))), "it never stops sending");
        conversation.deadline();
    }
    conversation.farewell(Some("the end"));
    has_command
}

fn gzip(input: &[u8]) -> bool {
    inflate(input, BYTES_MAX).is_ok()
}

fn proxy(input: &[u8]) -> bool {
    let Ok(Some(size_bytes)) = proxy_header_bytes(input) else { return false };
    assert!(matches!(proxy_header_bytes(&input[..size_bytes - 1]), Ok(None)), "a header must be awaited whole");
    true
}

/// It must not matter where reads end.
fn websocket(input: &[u8]) -> bool {
    let (mut whole, mut parted) = (input.to_vec(), input.to_vec());
    let (payload, closure) = websocket_payload(&mut [&mut whole[..]].into_iter());
    let (other_payload, other_closure) = websocket_payload(&mut parted.chunks_mut(1 + input.len() % 7));
    assert_eq!(closure, other_closure);
    assert!(closure.is_some() || payload == other_payload);
    !payload.is_empty()
}

fn link(input: &[u8]) -> bool {
    let rewrite = |bytes: &[u8]| trunkline_network::rewrite_frame(bytes, FORMATS, START_MS);
    let Ok(written) = rewrite(&with_size(input)) else { return false };
    assert_eq!(rewrite(&written).as_ref().ok(), Some(&written));
    true
}

fn cluster(input: &[u8]) -> bool {
    let Some((&kind, bytes)) = input.split_first() else { return false };
    let Some(written) = trunkline_cluster::rewrite_frame(kind, bytes) else { return false };
    assert_eq!(trunkline_cluster::rewrite_frame(kind, &written).as_ref(), Some(&written));
    true
}

fn seeds() -> Vec<Vec<u8>> {
    // The first conversation is loose and has no cache, as in the tunnels.
    let conversation = (sessions::OPENWIRE.seeds)().swap_remove(0);
    let commands: Vec<_> = input::steps(&conversation).skip(1).map(|(_, command)| command).collect();
    let as_xml = |command: &&[u8]| to_xml(&with_size(command), Exceptions::Plain).ok();
    let mut seeds: Vec<_> = commands.iter().filter_map(as_xml).map(|xml| step(0, xml)).collect();
    seeds.extend(commands.iter().map(|command| step(1, step(0, command))));
    seeds.push(step(0, "<org.apache.activemq.command.MessageAck><consumerId><connectionId>c</connectionId></consumerId><firstMessageId><producerId/></firstMessageId><lastMessageId reference=\"../firstMessageId\"/></org.apache.activemq.command.MessageAck>"));

    let (echo, replay) = (b"\x0a\x80\0\0\0\0", b"\x41\0\0\0\x05\0\0\0\0\x01\x7f\xff\xff\xfe");
    let fragments = [&b"\x3c\0\0\0\x03\x01\0\0\0\x03\x0b\0\0"[..], b"\x3d\0\0\0\x04\x01\0\0\0\x03\0\x03\0"];
    let sent = [commands[0], echo, commands[1], fragments[1], fragments[0], replay];
    seeds.push(step(2, join(sent.map(|datagram| step(1, datagram)))));
    seeds.push(step(3, b"\x1f\x8b\x08\x08\0\0\0\0\0\0n\0\x03\0\0\0\0\0\0\0\0\0"));
    seeds.push(step(4, "PROXY TCP6 ::1 ::1 1 2\r\n"));
    seeds.push(step(4, b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c\x7f\0\0\x01\x7f\0\0\x01\0\x01\0\x02"));
    seeds.push(step(
        5,
        b"\x01\x82\0\0\0\0a\xc3\x89\x81\x01\x02\x03\x04p\x80\xfe\0\x01\0\0\0\0\xa9\x88\x82\0\0\0\0\x03\xe8",
    ));

    let envelope = Envelope::new(Address::queue("q"), Serial { source: 1, sequence: 1 }, START_MS);
    let stored = Message::native(envelope, &Headers::default(), &Body::None).encode();
    // Zeros are empty lists and texts, so they make a frame of most kinds.
    seeds.extend((1..=17).map(|code| step(6, [&[code][..], &[0; 24], &stored].concat())));
    seeds.extend((0..5).map(|kind| step(7, [&[kind, 1][..], &[0; 16], b"\x03a:1"].concat())));
    seeds
}
