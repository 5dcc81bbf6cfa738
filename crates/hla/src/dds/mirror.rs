//! Writes what happens in federations to their topics, on a thread of its own, which never waits for a reader.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Instant;

use trunkline_dds::{DataReader, Error, Participant, ParticipantData, Result};
use trunkline_rti::Tap;

use super::intake::Intake;
use super::limits::{MATCHING, REVIEW};
use super::notices::Notices;
use super::ports::Ports;
use super::pressure::Load;
use crate::Host;

/// Events between two writes of the federates' times.
const BATCH_MAX: usize = 1024;

pub struct Tapped {
    pub federation: Arc<str>,
    pub is_coordinator: bool,
    pub event: Tap,
    pub _load: Load,
}

pub fn weight(event: &Tap) -> usize {
    let messages = match event {
        Tap::Updated { parts, .. } => parts.as_slice(),
        Tap::Interaction { message, .. } => std::slice::from_ref(message),
        _ => &[],
    };
    messages.iter().map(|it| it.tag().len() + it.values().map(|(_, value)| value.len()).sum::<usize>()).sum()
}

/// Dropping it ends the thread.
pub struct Running(Arc<AtomicBool>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
    }
}

pub fn start(participant: Participant, host: &Arc<Host>, events: Receiver<Tapped>) -> Result<Running> {
    let intake = Arc::new(Intake::new(host));
    let _discovery = intake.follow_participants(&participant)?;
    let mirror = Mirror { participant, intake, _discovery, federations: HashMap::new() };
    let is_running = Arc::new(AtomicBool::new(true));
    let running = Running(is_running.clone());
    let thread = std::thread::Builder::new().name("hla-mirror".into()).spawn(move || mirror.run(&events, &is_running));
    thread.map(|_| running).map_err(|error| Error::PreconditionNotMet(format!("no thread can be started: {error}")))
}

struct Mirror {
    participant: Participant,
    intake: Arc<Intake>,
    _discovery: DataReader<ParticipantData>,
    federations: HashMap<Arc<str>, Federation>,
}

struct Federation {
    ports: Ports,
    notices: Option<Notices>,
    /// Until then, readers are finding its topics, and events wait in `early`.
    ready_at: Option<Instant>,
    early: VecDeque<Tapped>,
}

impl Mirror {
    fn run(mut self, events: &Receiver<Tapped>, is_running: &AtomicBool) {
        while is_running.load(Relaxed) {
            match events.recv_timeout(REVIEW) {
                Ok(first) => {
                    [first].into_iter().chain(events.try_iter().take(BATCH_MAX)).for_each(|one| self.handle(one))
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            let (now, mut due) = (Instant::now(), Vec::new());
            for federation in self.federations.values_mut() {
                if federation.ready_at.take_if(|ready_at| *ready_at <= now).is_some() {
                    due.extend(std::mem::take(&mut federation.early));
                }
            }
            due.into_iter().for_each(|one| self.handle(one));
            self.federations.values_mut().filter_map(|federation| federation.notices.as_mut()).for_each(Notices::flush);
        }
    }

    fn handle(&mut self, tapped: Tapped) {
        let name = &tapped.federation;
        let outcome = match (self.federations.get_mut(name), &tapped.event) {
            (Some(Federation { ready_at: Some(_), early, .. }), _) => return early.push_back(tapped),
            (Some(_), Tap::Ended) => {
                self.federations.remove(name).into_iter().for_each(Federation::end);
                Ok(())
            }
            (Some(federation), event) => federation.handle(event),
            (None, Tap::Model(model)) => Ports::new(&self.participant, name, model, &self.intake).and_then(|ports| {
                let notices =
                    tapped.is_coordinator.then(|| Notices::new(&self.participant, name, ports.schema())).transpose()?;
                let ready_at = Some(Instant::now() + MATCHING);
                self.federations.insert(name.clone(), Federation { ports, notices, ready_at, early: VecDeque::new() });
                Ok(())
            }),
            (None, _) => Ok(()),
        };
        if let Err(error) = outcome {
            tracing::error!(federation = &**name, %error, "HLA: a federation's topics cannot be made or written");
        }
    }
}

impl Federation {
    fn handle(&mut self, event: &Tap) -> Result<()> {
        match event {
            Tap::Model(model) => self.ports.remodel(model),
            Tap::Updated { class, name, federate, parts } => self.ports.update(*class, name, federate, parts)?,
            Tap::Interaction { class, target, federate, message } => {
                self.ports.interact(*class, target.as_deref(), federate, message);
            }
            Tap::Deleted { name, .. } => self.ports.delete(name),
            _ => {}
        }
        self.notices.iter_mut().for_each(|notices| notices.handle(event, &self.ports));
        Ok(())
    }

    fn end(mut self) {
        self.ports.delete_all();
        self.notices.iter_mut().for_each(Notices::withdraw_all);
    }
}
