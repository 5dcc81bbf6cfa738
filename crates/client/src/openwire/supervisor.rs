//! The task that keeps a connection on a socket, one after another.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use trunkline_openwire::{ConnectionControl, ConnectionInfo, FlushCommand};

use super::OpenWire;
use super::endpoint::Endpoint;
use super::failover::{Brokers, Policy};
use super::requests::Work;
use super::socket::Socket;
use super::state::{Phase, State};
use crate::transport::{CLOSE_TIMEOUT, Setup, Transport};
use crate::url::{Options, Url};
use crate::{Error, ErrorKind, Result};

/// How long a connection that is asked to move waits for its answers, and how often it looks.
const LEAVING_TIMEOUT: Duration = Duration::from_secs(5);
const LEAVING_POLL_PERIOD: Duration = Duration::from_millis(5);

pub(crate) async fn connect(url: Url, setup: Setup) -> Result<Arc<dyn Transport>> {
    start(Brokers::single(Endpoint::new(url)?), setup).await
}

/// `text` is what follows `failover:`.
pub(crate) async fn connect_failover(text: &str, setup: Setup) -> Result<Arc<dyn Transport>> {
    start(Brokers::parse(text)?, setup).await
}

/// Fails over among the brokers that `urls` lists at the time.
#[cfg_attr(not(feature = "dds"), allow(dead_code))]
pub(crate) async fn connect_discovered(
    urls: watch::Receiver<Vec<String>>,
    options: Options,
    setup: Setup,
) -> Result<Arc<dyn Transport>> {
    start(Brokers::discovered(urls, options)?, setup).await
}

async fn start(mut brokers: Brokers, setup: Setup) -> Result<Arc<dyn Transport>> {
    let reconnects = brokers.policy.as_ref().is_some_and(Policy::reconnects);
    let mut state = State::new(&setup, reconnects);
    let (user_name, password) = setup.login.unzip();
    let login = ConnectionInfo {
        connection_id: state.ids.connection.clone(),
        client_id: Some(setup.client_id.unwrap_or_else(|| setup.connection_id.to_string())),
        user_name,
        password,
        client_master: true,
        // A broker sends its cluster's addresses only to a client that is both.
        manageable: reconnects,
        fault_tolerant: reconnects,
        ..ConnectionInfo::default()
    };
    let Ok(dialled) = timeout(setup.timeout, brokers.dial(&login)).await else {
        let cause = format!("{} (gave up after {:?})", brokers.last_failure(), setup.timeout);
        return Err(Error::new(ErrorKind::Unreachable, cause));
    };
    let (socket, greeting) = dialled?;
    state.connected(greeting.encoder, greeting.is_trunkline);
    let link = Arc::new(OpenWire { state: Mutex::new(state), writable: Notify::new(), closing: Notify::new() });
    let (guard, login) = (StopOnDrop(link.clone()), ConnectionInfo { failover_reconnect: true, ..login });
    tokio::spawn(async move {
        let link = &*guard.0;
        let cause = tokio::select! {
            cause = supervise(link, socket, brokers, login) => cause,
            cause = outstay_close(link) => cause,
        };
        link.state.lock().stop(cause);
        drop(guard);
    });
    Ok(link)
}

/// Wakes every waiter even if the runtime drops the task.
struct StopOnDrop(Arc<OpenWire>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.state.lock().stop(Error::no_runtime());
    }
}

/// Ends when a closed connection is not worth waiting for any longer.
async fn outstay_close(link: &OpenWire) -> Error {
    link.closing.notified().await;
    if link.state.lock().is_abandoned() {
        return Error::lost("no broker was reached before it was closed");
    }
    sleep(CLOSE_TIMEOUT).await;
    Error::slow_close()
}

/// Returns why the connection has ended for good.
async fn supervise(link: &OpenWire, mut socket: Socket, mut brokers: Brokers, login: ConnectionInfo) -> Error {
    loop {
        let control = socket.control.subscribe();
        let cause = tokio::select! {
            cause = socket.run(link) => cause,
            cause = steer(link, &mut brokers, control) => cause,
        };
        let Some(policy) = brokers.policy.as_ref().filter(|policy| policy.reconnects()) else { return cause };
        {
            let mut state = link.state.lock();
            if state.check_open().is_err() || cause.kind() == ErrorKind::Security {
                return cause;
            }
            state.disconnected(&cause);
            if state.is_abandoned() {
                return cause;
            }
        }
        let (pause, send_timeout) = (policy.initial_delay, policy.send_timeout);
        let dialled = tokio::select! {
            dialled = async { sleep(pause).await; brokers.dial(&login).await } => dialled,
            never = refuse_sends_after(link, send_timeout) => never,
        };
        socket = match dialled {
            Ok((socket, greeting)) => {
                link.state.lock().connected(greeting.encoder, greeting.is_trunkline);
                socket
            }
            Err(error) if error.kind() == ErrorKind::Security => return error,
            Err(error) => return Error::new(ErrorKind::ConnectionLost, format!("{cause}; then {error}")),
        };
    }
}

async fn refuse_sends_after<T>(link: &OpenWire, patience: Option<Duration>) -> T {
    if let Some(patience) = patience {
        sleep(patience).await;
        let mut state = link.state.lock();
        state.phase = Phase::Disconnected { is_overdue: true };
        state.progress();
    }
    pending().await
}

/// Follows the broker's word on its cluster, and ends when the connection should leave it.
async fn steer(link: &OpenWire, brokers: &mut Brokers, mut control: watch::Receiver<ConnectionControl>) -> Error {
    while !brokers.follow(&control.borrow_and_update()) {
        if control.changed().await.is_err() {
            return pending().await;
        }
    }
    // The next broker may have a store of its own, and could not tell a resent message from a new one.
    link.with(|state| {
        if state.is_connected() {
            state.phase = Phase::Leaving;
            state.write_acknowledgements();
            drop(state.requests.request(FlushCommand {}, Work::Once));
        }
    });
    let answered = async {
        while !link.state.lock().is_answered() {
            sleep(LEAVING_POLL_PERIOD).await;
        }
    };
    drop(timeout(LEAVING_TIMEOUT, answered).await);
    Error::lost("the broker sent the client to another")
}
