//! A connection to the RTI, as the application holds it.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;
use trunkline_fedpro::frame::Kind;
use trunkline_fedpro::{Call, Outcome};

use crate::dial::Dialler;
use crate::link::Link;
use crate::session::{Session, Shared};
use crate::{Builder, Callback, ExceptionKind, FomModule, Result};

/// With this much unsent, a further call waits.
const UNSENT_BYTES_MAX: usize = 1 << 20;
/// How long a federate that is dropped waits for the RTI to confirm the end of its session.
const FAREWELL_MAX: Duration = Duration::from_secs(2);

/// The kind of number in which a federation counts time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimeKind {
    /// `HLAfloat64Time`.
    Float,
    /// `HLAinteger64Time`.
    Integer,
}

impl TimeKind {
    /// The standard's name for it, which a federate is also told when it joins.
    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "HLAfloat64Time",
            Self::Integer => "HLAinteger64Time",
        }
    }
}

/// Reads a module of an object model from a file.
pub fn read_module(path: impl AsRef<Path>) -> Result<FomModule> {
    let path = path.as_ref();
    let unreadable = |error| ExceptionKind::CouldNotOpenFom.because(format!("{}: {error}", path.display()));
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(FomModule::File { name, content: std::fs::read(path).map_err(unreadable)?.into() })
}

/// A connected federate, with the services of the standard's RTI ambassador. Threads may share it.
///
/// Dropping it ends its session. If it has not resigned, the RTI then applies its automatic resign directive.
pub struct Federate {
    shared: Arc<Shared>,
    streams: bool,
}

impl Federate {
    /// Connects to `HOST`, `HOST:PORT` or `hla+ssl://HOST:PORT`. The port is 15164 unless one is given.
    pub fn connect(address: &str) -> Result<Self> {
        Self::builder(address).connect()
    }

    /// For a connection with a login, certificates or other settings.
    pub fn builder(address: &str) -> Builder {
        Builder::new(address)
    }

    pub(crate) fn start(settings: Builder, dialler: Dialler) -> Result<Self> {
        let (shared, streams, (report, started)) = (Arc::<Shared>::default(), settings.streams, mpsc::channel());
        let link = Link { settings, dialler, shared: shared.clone() };
        let serve = move || match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime.block_on(async {
                match link.start().await {
                    Ok(connection) if report.send(Ok(())).is_ok() => link.run(connection).await,
                    failed => _ = report.send(failed.map(drop)),
                }
            }),
            Err(error) => _ = report.send(Err(error.to_string())),
        };
        let thread = std::thread::Builder::new().name("trunkline-federate".into()).spawn(serve);
        let started =
            thread.map_err(|error| error.to_string()).and_then(|_| started.recv().map_err(|it| it.to_string())?);
        started.map(|()| Self { shared, streams }).map_err(|cause| ExceptionKind::ConnectionFailed.because(cause))
    }

    /// Takes the next callback, or gives `None` if none comes in time.
    ///
    /// The last one of a session is [`Callback::ConnectionLost`]. After it, this fails with `NotConnected`.
    pub fn next_callback(&self, timeout: Duration) -> Result<Option<Callback>> {
        let (deadline, mut session) = (Instant::now().checked_add(timeout), self.shared.session.lock());
        loop {
            if let Some(callback) = session.take_callback() {
                self.shared.has_work.notify_one();
                return Ok(Some(callback));
            }
            session.check()?;
            match deadline {
                Some(deadline) if deadline <= Instant::now() => return Ok(None),
                Some(deadline) => _ = self.shared.changed.wait_until(&mut session, deadline),
                None => self.shared.changed.wait(&mut session),
            }
        }
    }

    /// Waits until the RTI has answered all that was [streamed](Builder::stream_updates), and gives the first failure
    /// since the last flush.
    pub fn flush(&self) -> Result<()> {
        let mut session = self.shared.session.lock();
        self.wait(&mut session, |session| (session.streamed_count == 0).then_some(()))?;
        session.streamed_failure.take().map_or(Ok(()), Err)
    }

    #[doc(hidden)]
    pub fn call(&self, call: Call) -> Outcome {
        let (mut session, sequence) = self.send(&call)?;
        session.replies.insert(sequence, None);
        let outcome = self.wait(&mut session, |session| session.replies.get_mut(&sequence)?.take());
        session.replies.remove(&sequence);
        outcome?
    }

    /// For an update or an interaction without a time.
    pub(crate) fn stream(&self, call: Call) -> Result<()> {
        if !self.streams {
            return self.call(call).map(drop);
        }
        self.send(&call)?.0.streamed_count += 1;
        Ok(())
    }

    fn send(&self, call: &Call) -> Result<(MutexGuard<'_, Session>, u32)> {
        let mut session = self.shared.session.lock();
        session.check()?;
        self.wait(&mut session, |session| (session.backlog.unsent_bytes() < UNSENT_BYTES_MAX).then_some(()))?;
        let sequence = session.push(Kind::Call, |out| _ = call.encode(out));
        self.shared.has_work.notify_one();
        Ok((session, sequence))
    }

    fn wait<T>(&self, session: &mut MutexGuard<'_, Session>, ready: impl Fn(&mut Session) -> Option<T>) -> Result<T> {
        loop {
            if let Some(value) = ready(session) {
                return Ok(value);
            }
            session.check()?;
            if !session.wants_input() {
                self.shared.has_work.notify_one();
            }
            session.waiting_count += 1;
            self.shared.changed.wait(session);
            session.waiting_count -= 1;
        }
    }
}

impl Drop for Federate {
    fn drop(&mut self) {
        let mut session = self.shared.session.lock();
        session.is_leaving = true;
        session.push(Kind::Terminate, |_| {});
        self.shared.has_work.notify_one();
        self.shared.changed.wait_while_for(&mut session, |session| session.end.is_none(), FAREWELL_MAX);
    }
}

impl std::fmt::Debug for Federate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Federate").finish_non_exhaustive()
    }
}
