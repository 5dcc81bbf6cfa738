//! Reports of services, of their exceptions, and of lost federates.

use std::fmt::{Debug, Write};

use trunkline_fedpro::*;

use super::encoding::{integer, list, record, text, time};
use crate::federation::{Caller, Federation, RTI};
use crate::{ClientId, Effect};

/// What a report shows of a call's arguments together.
const ARGUMENTS_BYTES_MAX: usize = 16 << 10;

/// Values of `HLAargumentType`.
const NULL_ARGUMENT: i32 = 34;
const STRING_ARGUMENT: i32 = 53;

type Argument = (String, String);

/// What is kept of a call until its outcome is known.
pub(crate) struct Invocation {
    federate: FederateHandle,
    service: &'static str,
    /// Present if the federate's services are reported.
    reported: Option<(ServiceGroup, Vec<Argument>)>,
    /// The federate is to be told if this resigns it.
    forced_resign: bool,
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, piece: &str) -> std::fmt::Result {
        self.0.push_str(&piece[..piece.floor_char_boundary(ARGUMENTS_BYTES_MAX.saturating_sub(self.0.len()))]);
        if self.0.len() < ARGUMENTS_BYTES_MAX { Ok(()) } else { Err(std::fmt::Error) }
    }
}

/// The fields of a variant, which its debug form puts each at the start of a line, indented once.
fn arguments(service: &impl Debug) -> Vec<Argument> {
    let mut shown = Bounded(String::new());
    // An error only means that the text was cut.
    let _ = write!(shown, "{service:#?}");
    let mut arguments: Vec<Argument> = Vec::new();
    for line in shown.0.lines().filter_map(|line| line.strip_prefix("    ")) {
        match (line.split_once(": ").filter(|_| !line.starts_with(' ')), arguments.last_mut()) {
            (Some((name, value)), _) => arguments.push((name.into(), value.into())),
            (None, Some((_, value))) => value.push_str(line.trim_start()),
            (None, None) => {}
        }
    }
    let tidy = |value: &str| value.trim_end_matches(',').replace(",)", ")").replace(",]", "]");
    arguments.into_iter().map(|(name, value)| (name, tidy(&value))).collect()
}

/// As the APIs spell it.
fn service_name(variant: &str) -> String {
    variant[..1].to_lowercase() + &variant[1..]
}

impl Federation {
    pub fn invocation(&self, federate: FederateHandle, caller: Caller, call: &Call) -> Invocation {
        let reported =
            self.out.reported.contains(&federate).then(|| (call.encode(&mut Vec::new()).group(), arguments(call)));
        // The API of 2010 has no such callback.
        let forced_resign = matches!((caller, call), (Caller::Management, Call::ResignFederationExecution { .. }))
            && !self.state.members[&federate].attachment.evolved;
        Invocation { federate, service: call.name(), reported, forced_resign }
    }

    pub fn report_invocation(&mut self, client: ClientId, invocation: Invocation, caller: Caller, outcome: &Outcome) {
        let Invocation { federate, service, reported, forced_resign } = invocation;
        if self.ended {
            return;
        }
        if let Some((group, arguments)) = reported {
            self.report_service(federate, service, group, &arguments, outcome);
        }
        match (outcome, caller) {
            (Err(exception), Caller::Management) => {
                self.report_management_exception(federate, &service_name(service), &exception.to_string(), false);
            }
            (Err(exception), _)
                if self.state.members.get(&federate).is_some_and(|it| it.switches.exception_reporting) =>
            {
                let parameters =
                    vec![("HLAservice", text(&service_name(service))), ("HLAexception", text(&exception.to_string()))];
                self.report(Some(federate), "HLAreportException", parameters);
            }
            (Ok(_), _) if forced_resign => {
                let reason = "a federate has resigned this one through the management model".into();
                self.out.effects.push(Effect::Callback { client, callback: Callback::FederateResigned { reason } });
            }
            _ => {}
        }
    }

    pub(super) fn report_management_exception(
        &mut self,
        about: FederateHandle,
        service: &str,
        cause: &str,
        in_parameters: bool,
    ) {
        let parameters = vec![
            ("HLAservice", text(service)),
            ("HLAexception", text(cause)),
            ("HLAparameterError", integer(in_parameters)),
        ];
        self.report(Some(about), "HLAreportMOMexception", parameters);
    }

    pub(super) fn report_callback(&mut self, federate: FederateHandle, callback: &Callback) {
        // A report of the receipt of a report would never end.
        if matches!(callback, Callback::ReceiveInteraction { producer: RTI, .. }) {
            return;
        }
        let group = match callback.encode(&mut Vec::new()).0 {
            ..=21 => ServiceGroup::Federation,
            22..=25 => ServiceGroup::Declaration,
            26..=48 => ServiceGroup::Object,
            49..=57 => ServiceGroup::Ownership,
            58.. => ServiceGroup::Time,
        };
        self.report_service(federate, callback.name(), group, &arguments(callback), &Ok(Reply::Done));
    }

    fn report_service(
        &mut self,
        federate: FederateHandle,
        service: &str,
        group: ServiceGroup,
        supplied: &[Argument],
        outcome: &Outcome,
    ) {
        let service = service_name(service);
        if let Some(member) = self.state.members.get(&federate).filter(|member| member.switches.reports_to_file) {
            let supplied: Vec<_> = supplied.iter().map(|(name, value)| format!("{name}: {value}")).collect();
            return self.out.log(format!("{:?}: {service}({}): {outcome:?}", member.name, supplied.join(", ")));
        }
        let serial = self.seats.get_mut(&federate).map_or(0, |seat| {
            seat.counts.invocations += 1;
            seat.counts.invocations - 1
        });
        let returned = outcome.as_ref().ok().filter(|reply| !matches!(reply, Reply::Done | Reply::Retraction(None)));
        let returned = returned.map(|reply| ("result".to_owned(), format!("{reply:?}")));
        let typed = |kind: i32, (name, value): &Argument| record([integer(kind), text(name), text(value)]);
        let listed = |it: &Argument| if self.is_hla4() { typed(STRING_ARGUMENT, it) } else { text(&it.1) };
        let parameters = vec![
            ("HLAservice", text(&service)),
            ("HLAserviceType", (group as i16).to_be_bytes().to_vec()),
            ("HLAsuccessIndicator", integer(outcome.is_ok())),
            ("HLAsuppliedArguments", list(supplied.iter().map(listed))),
            ("HLAreturnedArguments", list(returned.iter().map(listed))),
            (
                "HLAreturnedArgument",
                typed(returned.as_ref().map_or(NULL_ARGUMENT, |_| STRING_ARGUMENT), &returned.unwrap_or_default()),
            ),
            ("HLAexception", text(&outcome.as_ref().err().map(Exception::to_string).unwrap_or_default())),
            ("HLAserialNumber", integer(serial)),
        ];
        self.report_in(Some(federate), Some(group), "HLAreportServiceInvocation", parameters);
    }

    pub fn report_lost(&mut self, federate: FederateHandle, reason: &str) {
        if self.coordinates() {
            let member = &self.state.members[&federate];
            let parameters = vec![
                ("HLAfederateName", text(&member.name)),
                ("HLAtimeStamp", time(member.clock.lookahead.map(|_| member.clock.time))),
                ("HLAfaultDescription", text(reason)),
            ];
            self.report(Some(federate), "HLAreportFederateLost", parameters);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_cut_at_16_kb() {
        let room = (16 << 10) - "ReserveObjectInstanceName {\n    name: \"\"".len();
        for (length, end) in [(room, "x\""), (room + 1, "xx"), (1 << 20, "xx")] {
            let shown = arguments(&Call::ReserveObjectInstanceName { name: "x".repeat(length) });
            assert!(matches!(&shown[..], [(name, value)] if name == "name" && value.ends_with(end)));
            assert_eq!(shown[0].1.len(), room + 2);
        }
    }
}
