//! The thread that has the connection: it starts the session, keeps it alive, and resumes it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep, timeout};
use trunkline_fedpro::frame::{Frame, Header, Kind, NO_SEQUENCE, VERSION, status};

use crate::Builder;
use crate::dial::{Dialler, Stream};
use crate::session::{Session, Shared};

/// Above the largest message that the RTI can be set to take.
const FRAME_BYTES_MAX: usize = 256 << 20;
const READ_BYTES: usize = 64 << 10;
const WRITE_BYTES: usize = 256 << 10;
const HEARTBEATS_MISSED_MAX: u32 = 3;
const HEARTBEAT_INTERVAL_MIN: Duration = Duration::from_millis(10);
const RETRY_DELAY: Duration = Duration::from_millis(200);

pub(crate) struct Link {
    pub settings: Builder,
    pub dialler: Dialler,
    pub shared: Arc<Shared>,
}

pub(crate) struct Connection {
    stream: Box<dyn Stream>,
    input: BytesMut,
}

enum Interruption {
    Dropped(io::Error),
    Ended(String),
}

impl From<io::Error> for Interruption {
    fn from(error: io::Error) -> Self {
        Self::Dropped(error)
    }
}

impl Link {
    pub async fn start(&self) -> Result<Connection, String> {
        let header = Header { sequence: 0, session: 0, last_received: NO_SEQUENCE, kind: Kind::NewSession };
        let greeted = self.greet(header, &[VERSION], Kind::NewSessionStatus).await;
        let (connection, mut answer) =
            greeted.map_err(|error| format!("cannot reach {}: {error}", self.settings.address))?;
        *self.shared.session.lock() = Session::new(answer.header.session);
        match answer.word().unwrap_or(status::OTHER_ERROR) {
            status::OK => Ok(connection),
            status::OUT_OF_RESOURCES => Err("the RTI has too many sessions".into()),
            status => Err(format!("the RTI refused a session, with status {status}")),
        }
    }

    pub async fn run(&self, mut connection: Connection) {
        let reason = loop {
            let resumed = match self.exchange(connection).await {
                Interruption::Dropped(cause) => self.resume(cause).await,
                Interruption::Ended(reason) => Err(reason),
            };
            match resumed {
                Ok(next) => connection = next,
                Err(reason) => break reason,
            }
        };
        self.shared.session.lock().finish(reason);
        self.shared.changed.notify_all();
    }

    async fn greet(&self, header: Header, words: &[u32], expected: Kind) -> io::Result<(Connection, Frame)> {
        let attempt = async {
            let (mut stream, mut input, mut out) = (self.dialler.dial().await?, BytesMut::new(), Vec::new());
            header.write_words(words, &mut out);
            stream.write_all(&out).await?;
            stream.flush().await?;
            loop {
                match Frame::take(&mut input, READ_BYTES) {
                    Ok(Some(answer)) if answer.header.kind == expected => {
                        return Ok((Connection { stream, input }, answer));
                    }
                    Ok(None) if stream.read_buf(&mut input).await? > 0 => {}
                    _ => return Err(io::Error::other("it does not answer in the HLA Federate Protocol")),
                }
            }
        };
        timeout(self.settings.connect_timeout, attempt).await?
    }

    async fn resume(&self, mut cause: io::Error) -> Result<Connection, String> {
        let dropped_at = Instant::now();
        while dropped_at.elapsed() < self.settings.resume_timeout && !self.shared.session.lock().is_leaving {
            let (session, last_received, oldest) = {
                let session = self.shared.session.lock();
                (session.id, session.last_received, session.backlog.oldest())
            };
            let header = Header { sequence: NO_SEQUENCE, session, last_received, kind: Kind::Resume };
            match self.greet(header, &[last_received, oldest], Kind::ResumeStatus).await {
                Ok((connection, mut answer)) => {
                    return match (answer.word(), answer.word()) {
                        (Ok(status::OK), Ok(last)) if self.shared.session.lock().backlog.rewind(last) => Ok(connection),
                        (Ok(status::INVALID_SESSION), _) => Err("the RTI no longer knows this session".into()),
                        _ => Err("messages were lost with the connection, and cannot be sent again".into()),
                    };
                }
                Err(error) => cause = error,
            }
            sleep(RETRY_DELAY).await;
        }
        Err(format!("the connection to {} dropped: {cause}", self.settings.address))
    }

    async fn exchange(&self, Connection { stream, mut input }: Connection) -> Interruption {
        let (mut reader, mut writer) = tokio::io::split(stream);
        let (mut output, mut written_bytes, mut is_flushed) = (Vec::new(), 0, true);
        let interval = self.settings.heartbeat_interval.max(HEARTBEAT_INTERVAL_MIN);
        let (mut heartbeat, mut missed_count) = (Box::pin(sleep(interval)), 0);
        loop {
            let wants_input = match self.turn(&mut input, &mut output) {
                Ok(wants_input) => wants_input,
                Err(reason) => return Interruption::Ended(reason),
            };
            if input.capacity() - input.len() < READ_BYTES / 8 {
                input.reserve(READ_BYTES);
            }
            let unwritten = &output[written_bytes..];
            let write = async {
                if unwritten.is_empty() { writer.flush().await.map(|()| 0) } else { writer.write(unwritten).await }
            };
            let step = tokio::select! {
                written = write, if !is_flushed || !unwritten.is_empty() => written.map(|count| {
                    (written_bytes, is_flushed) = (written_bytes + count, count == 0);
                }),
                read = reader.read_buf(&mut input), if wants_input => read.and_then(|count| {
                    missed_count = 0;
                    if count == 0 { Err(io::Error::other("the RTI closed it")) } else { Ok(()) }
                }),
                () = self.shared.has_work.notified() => Ok(()),
                () = &mut heartbeat => {
                    heartbeat.set(sleep(interval));
                    self.shared.session.lock().push(Kind::Heartbeat, |_| {});
                    missed_count += u32::from(wants_input);
                    let is_silent = missed_count > HEARTBEATS_MISSED_MAX;
                    if is_silent { Err(io::Error::other("the RTI is silent")) } else { Ok(()) }
                }
            };
            if let Err(error) = step {
                return error.into();
            }
            if written_bytes == output.len() {
                output.clear();
                written_bytes = 0;
            }
        }
    }

    /// Hands over the frames that have come, and fetches output. Returns whether to read on.
    fn turn(&self, input: &mut BytesMut, output: &mut Vec<u8>) -> Result<bool, String> {
        let (mut session, mut has_changed) = (self.shared.session.lock(), false);
        while let Some(frame) = Frame::take(input, FRAME_BYTES_MAX).map_err(|error| error.to_string())? {
            session.receive(frame)?;
            has_changed = true;
        }
        if output.is_empty() {
            session.backlog.send(WRITE_BYTES, output);
            has_changed |= output.len() == WRITE_BYTES;
        }
        if has_changed {
            self.shared.changed.notify_all();
        }
        Ok(session.wants_input())
    }
}
