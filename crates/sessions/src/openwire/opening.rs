//! From the first frame to an open connection: negotiation and the login.

use trunkline_broker::{Barrier, Identity};
use trunkline_openwire::{
    BrokerId, BrokerInfo, Command, ConnectionInfo, Decoder, Encoder, LINK_PROVIDER, WireFormatInfo,
};

use super::{Exception, HEADER_BYTES_MAX, OpenWire};
use crate::CloseReason;
use crate::context::{Context, Phase};

/// NMS names no provider, nor do older releases of CMS.
const CMS_PROVIDER: &str = "activemq-cpp";

impl OpenWire {
    pub(super) fn negotiate(&mut self, command: &Command<'_>, context: &mut Context) -> Result<(), String> {
        let Command::WireFormatInfo(theirs) = command else {
            return Err("the first frame must be WireFormatInfo".into());
        };
        if theirs.provider_name.as_deref() == Some(LINK_PROVIDER) {
            context.hand_over();
            return Ok(());
        }
        let settings = offer(context).negotiate(theirs).map_err(|error| error.to_string())?;
        (self.decoder, self.encoder) = (Decoder::new(settings), Encoder::new(settings));
        self.consumers.numbers_messages = theirs.provider_name.as_deref().is_none_or(|name| name == CMS_PROVIDER);
        // A Java client looks at its own silence every third of the period, and may just have missed one look.
        let watched = settings.max_inactivity.filter(|_| !context.entrance.habits.ignores_inactivity);
        context.liveness.agree(watched.map(|period| period + period / 2), settings.keep_alive_interval());
        context.phase = Phase::Open;
        let signpost = context.entrance.signpost.as_deref();
        let id = signpost.map_or_else(|| context.client.broker_id(), |signpost| signpost.broker_id.clone());
        let id = if theirs.is_from_nms() { with_numbers(&id) } else { id };
        let info = BrokerInfo {
            broker_id: Some(BrokerId { value: id.into() }),
            broker_name: Some(context.client.broker_name().into()),
            broker_url: signpost.map(|signpost| signpost.url.clone()),
            ..BrokerInfo::default()
        };
        self.reply(Barrier::default(), info, context);
        Ok(())
    }

    pub(super) fn open(&mut self, info: &ConnectionInfo, context: &mut Context) -> Result<(), Exception> {
        let opened = open_connection(info, context);
        if let (Some(_), Err(Exception(cause))) = (&self.caller, &opened) {
            // A network connector waits for no answer. Only a closed socket makes it try again.
            context.close(CloseReason::Refused(cause.to_string()));
        }
        opened?;
        if context.is_stalled {
            return Ok(());
        } else if self.caller.is_some() {
            context.hand_over();
        } else if let Some(signpost) = context.entrance.signpost.as_ref().filter(|_| info.fault_tolerant) {
            self.follower = signpost.follow(context.client.waker(), info.failover_reconnect);
        }
        Ok(())
    }
}

/// In a `TransactionScope`, NMS makes its resource manager's GUID from the four numbers that end ActiveMQ's ids.
fn with_numbers(broker_id: &str) -> String {
    let number = u64::from_str_radix(broker_id, 16).unwrap_or_default();
    format!("ID:{broker_id}-{}-{}-0:1", number >> 48, number & 0xffff_ffff_ffff)
}

pub(super) fn offer(context: &Context) -> WireFormatInfo {
    let max_frame_bytes = (context.limits.message_bytes_max + 2 * HEADER_BYTES_MAX) as i64;
    let usual = WireFormatInfo::default();
    let max_inactivity_ms = context.entrance.habits.max_inactivity_ms.map_or(usual.max_inactivity_ms, i64::from);
    WireFormatInfo { max_frame_bytes, max_inactivity_ms, ..usual }
}

fn open_connection(info: &ConnectionInfo, context: &mut Context) -> Result<(), Exception> {
    let login = context.log_in(info.user_name.as_deref(), info.password.as_deref().map(str::as_bytes));
    context.is_stalled = login.is_pending();
    match login {
        std::task::Poll::Pending => return Ok(()),
        std::task::Poll::Ready(Ok(())) => {}
        std::task::Poll::Ready(Err(refusal)) => {
            context.close(CloseReason::Refused(refusal.to_string()));
            return Err(match refusal.is_temporary() {
                true => Exception::new("javax.jms.ResourceAllocationException", &refusal),
                false => Exception::security(&refusal),
            });
        }
    }
    let connection_id = &*info.connection_id.value;
    let client_id = info.client_id.as_deref().unwrap_or(connection_id);
    let takes_over = context.entrance.habits.steals_links == Some(true);
    let identity =
        Identity { client_id, user: info.user_name.as_deref(), connection_id: Some(connection_id), takes_over };
    let identified = context.identify(&identity);
    if let (std::task::Poll::Ready(Err(error)), true) = (&identified, info.failover_reconnect) {
        // A reconnecting client does not wait for an answer. Only a closed socket makes it try again.
        context.close(CloseReason::Refused(error.to_string()));
    }
    context.is_stalled = identified?.is_pending();
    Ok(())
}
