//! The first frame of a connection, which starts a session or resumes one.

use std::task::Waker;
use std::time::Instant;

use trunkline_fedpro::frame::{Frame, Header, Kind, NO_SEQUENCE, VERSION, status};
use trunkline_rti::ClientId;

use crate::host::secret_number;
use crate::limits::SESSIONS_MAX;
use crate::login::Pass;
use crate::session::Session;
use crate::{Host, Visitor};

/// A connection's claim on a session.
#[derive(Clone, Copy)]
pub(crate) struct Claim {
    pub session: u64,
    pub epoch: u32,
    pub is_admitted: bool,
}

impl Host {
    /// Appends the answer to `out`, if there is one. An error says why the connection is to be closed.
    pub(crate) fn open(
        &self,
        first: Frame,
        visitor: &Visitor,
        waker: Waker,
        out: &mut Vec<u8>,
    ) -> Result<Claim, String> {
        match first.header.kind {
            Kind::NewSession => self.start_session(first, visitor, waker, out),
            Kind::Resume => self.resume_session(first, visitor, waker, out),
            kind => Err(format!("it began with a {kind:?} frame, and has no session")),
        }
    }

    fn start_session(
        &self,
        mut first: Frame,
        visitor: &Visitor,
        waker: Waker,
        out: &mut Vec<u8>,
    ) -> Result<Claim, String> {
        let version = first.word().map_err(|error| error.to_string())?;
        let mut answer = |session, status| {
            let last_received = first.header.sequence;
            Header { sequence: 0, session, last_received, kind: Kind::NewSessionStatus }.write_words(&[status], out);
        };
        let (id, mut exchange) = (secret_number(), self.exchange.lock());
        if version != VERSION {
            answer(0, status::UNSUPPORTED_VERSION);
            return Err(format!("it speaks version {version} of the Federate Protocol, and we {VERSION}"));
        } else if exchange.sessions.len() >= SESSIONS_MAX {
            answer(0, status::OUT_OF_RESOURCES);
            return Err(format!("there are {SESSIONS_MAX} sessions already"));
        }
        answer(id, status::OK);
        let pass = Pass::new(visitor.certificate.clone(), (!self.access.is_open()).then_some(visitor.deadline));
        exchange.sessions.insert(id, Session::new(id, visitor.address, pass, waker, Instant::now()));
        exchange.node.attach(ClientId(id), &visitor.address.ip().to_string());
        Ok(Claim { session: id, epoch: 0, is_admitted: false })
    }

    fn resume_session(
        &self,
        mut first: Frame,
        visitor: &Visitor,
        waker: Waker,
        out: &mut Vec<u8>,
    ) -> Result<Claim, String> {
        let mut word = || first.word().map_err(|error| error.to_string());
        let (numbers, id) = ([word()?, word()?], first.header.session);
        let mut answer = |status, last_received| {
            let header = Header { sequence: NO_SEQUENCE, session: id, last_received, kind: Kind::ResumeStatus };
            header.write_words(&[status, last_received], out);
        };
        let (mut exchange, now) = (self.exchange.lock(), Instant::now());
        let is_its_own =
            |session: &&mut Session| !session.has_ended() && session.pass.certificate == visitor.certificate;
        let Some(session) = exchange.sessions.get_mut(&id).filter(is_its_own) else {
            answer(status::INVALID_SESSION, NO_SEQUENCE);
            return Err("the session that it wants to resume is unknown, or has ended".into());
        };
        match session.resume(numbers, waker, now) {
            Ok(last_received) => {
                answer(status::OK, last_received);
                Ok(Claim { session: id, epoch: session.epoch, is_admitted: session.pass.is_admitted() })
            }
            Err(status) => {
                answer(status, NO_SEQUENCE);
                let reason = "it cannot resume, since messages that were lost with its connection are no longer kept";
                exchange.lose(id, reason, now);
                Err(reason.into())
            }
        }
    }
}
