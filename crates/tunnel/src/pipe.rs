//! Joins a client's commands to a session. Both ways they are whole frames: loose, with a size and no cache.

use std::future::pending;
use std::io;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use trunkline_openwire::{Command, Encoder, Frame, Settings, WireFormatInfo};

use crate::{Host, Visitor};

const BUFFER_BYTES: usize = 64 << 10;
/// How long a session may go on after its client has gone. One whose sends wait for room would never read the hang-up.
const PARTING_TIME: Duration = Duration::from_secs(5);
/// Where a frame has its type, after its size.
pub(crate) const CODE_AT: usize = 4;
pub(crate) const CONNECTION_INFO: u8 = 3;
pub(crate) const SHUTDOWN_INFO: u8 = 11;

/// Dropping `to_session` hangs up. `from_session` ends after the session's last words.
pub(crate) struct Pipe {
    pub to_session: mpsc::Sender<Vec<u8>>,
    pub from_session: mpsc::Receiver<Vec<u8>>,
}

pub(crate) fn settings(version: u8) -> Settings {
    Settings { version, frame_bytes_max: i32::MAX as usize, ..Settings::default() }
}

/// A small command of the transport's own.
pub(crate) fn encode(frame: &Frame<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    Encoder::default().encode(frame, &mut bytes).expect("it is far below the limits");
    bytes
}

/// The transports watch for silence themselves, so they ask for no keep-alives.
pub(crate) fn offer(version: u8, max_frame_bytes: i64) -> Vec<u8> {
    encode(&Frame::oneway(Command::WireFormatInfo(WireFormatInfo {
        version: version.into(),
        tight_encoding: false,
        cache_enabled: false,
        stack_traces: false,
        max_inactivity_ms: 0,
        max_frame_bytes,
        ..WireFormatInfo::default()
    })))
}

/// The future runs the session.
pub(crate) fn open(host: &dyn Host, visitor: Visitor, version: u8) -> (Pipe, impl Future<Output = ()> + Send + use<>) {
    let ((to_session, mut inbound), (outbound, from_session)) = (mpsc::channel::<Vec<u8>>(1), mpsc::channel(1));
    let (near, far) = tokio::io::duplex(BUFFER_BYTES);
    let ((reader, mut writer), session) = (tokio::io::split(near), host.serve(far, visitor));
    let feed = async move {
        writer.write_all(&offer(version, 0)).await?;
        while let Some(frame) = inbound.recv().await {
            writer.write_all(&frame).await?;
        }
        writer.shutdown().await
    };
    let fetch = async move {
        let mut reader = BufReader::new(reader);
        let forward = async {
            // The first is the session's own offer.
            read_frame(&mut reader).await?;
            loop {
                // With nobody to take them they are still read, or the session would never get to the hang-up.
                let _ = outbound.send(read_frame(&mut reader).await?).await;
            }
        };
        tokio::select! {
            Err::<(), io::Error>(_) = forward => Ok(()),
            () = async { outbound.closed().await; tokio::time::sleep(PARTING_TIME).await } => Err(()),
        }
    };
    let run = async move {
        tokio::select! {
            _ = async { tokio::try_join!(async { session.await; Ok(()) }, fetch) } => {}
            () = async { drop(feed.await); pending().await } => {}
        }
    };
    (Pipe { to_session, from_session }, run)
}

async fn read_frame(reader: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let size_bytes = reader.read_u32().await?;
    let mut frame = vec![0; CODE_AT + size_bytes as usize];
    frame[..CODE_AT].copy_from_slice(&size_bytes.to_be_bytes());
    reader.read_exact(&mut frame[CODE_AT..]).await?;
    Ok(frame)
}
