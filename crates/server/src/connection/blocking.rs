//! Lets a worker block for the moment that a sync takes, without the hand-over that `block_in_place` pays for.
//!
//! The other workers may all be asleep, with nobody watching the sockets. So if the moment drags on, a thread wakes one.

use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::runtime::Handle;

/// Other connections wait for at most twice this.
const PATIENCE: Duration = Duration::from_millis(5);

struct State {
    /// The runtime that has a blocked worker.
    blocked: Option<Handle>,
    blocks_begun: u64,
}

static STATE: Mutex<State> = Mutex::new(State { blocked: None, blocks_begun: 0 });
static HAS_BEGUN: Condvar = Condvar::new();
static IS_WATCHED: LazyLock<bool> = LazyLock::new(|| thread::Builder::new().name("relief".into()).spawn(watch).is_ok());

/// Does the work, unless no other worker could stand in.
pub(super) fn try_briefly(work: impl FnOnce()) {
    let runtime = Handle::current();
    if runtime.metrics().num_workers() < 2 || !*IS_WATCHED {
        return;
    }
    let mut state = STATE.lock();
    if state.blocked.is_none() {
        state.blocked = Some(runtime);
        state.blocks_begun += 1;
        HAS_BEGUN.notify_one();
        MutexGuard::unlocked(&mut state, work);
        state.blocked = None;
    }
}

fn watch() {
    let mut state = STATE.lock();
    loop {
        let blocks_begun = state.blocks_begun;
        MutexGuard::unlocked(&mut state, || thread::sleep(PATIENCE));
        match &state.blocked {
            _ if state.blocks_begun != blocks_begun => {}
            // The worker that wakes for it goes on to watch the sockets.
            Some(runtime) => drop(runtime.spawn(async {})),
            None => HAS_BEGUN.wait(&mut state),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::net::UnixStream;
    use std::sync::mpsc;

    use tokio::io::AsyncReadExt;
    use tokio::runtime::Builder;

    use super::*;

    #[test]
    fn other_sockets_are_served_while_a_worker_hangs() {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let on_input = |work: Box<dyn FnOnce() + Send>| {
            let (near, far) = UnixStream::pair().unwrap();
            far.set_nonblocking(true).unwrap();
            runtime.spawn(async {
                tokio::net::UnixStream::from_std(far).unwrap().read_u8().await.unwrap();
                work();
            });
            near
        };
        let ((served, was_served), (report, outcome)) = (mpsc::channel(), mpsc::channel());
        let mut other = on_input(Box::new(move || served.send(()).unwrap()));
        let hang = move || {
            other.write_all(b"x").unwrap();
            report.send(was_served.recv_timeout(Duration::from_secs(60))).unwrap();
        };
        let mut first = on_input(Box::new(|| try_briefly(hang)));
        // Time for both workers to fall asleep. Where they have not, it passes without the relief.
        thread::sleep(Duration::from_millis(50));
        first.write_all(b"x").unwrap();
        assert_eq!(outcome.recv(), Ok(Ok(())));
    }

    #[test]
    fn the_only_worker_never_blocks() {
        let runtime = Builder::new_current_thread().build().unwrap();
        runtime.block_on(async { try_briefly(|| panic!("it would have blocked")) });
    }
}
