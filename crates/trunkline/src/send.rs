//! `trunkline send`.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{Read, Write};
use std::time::Duration;

use trunkline_client::{Body, Connection, Destination, Message, Mode, Producer, Value};

use crate::failure::Failure;
use crate::options::{self, Broker};

/// How many copies may await confirmation at once, so that they share the broker's syncs.
const WINDOW: usize = 1024;

/// No OpenWire frame is larger, so reading stops here and the message is refused.
const INPUT_BYTES_MAX: u64 = i32::MAX as u64;

/// A longer wait for a consumer is explained.
const QUIET_WAIT: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// queue://NAME, topic://NAME or a plain queue name
    #[arg(value_parser = options::destination)]
    destination: Destination,
    /// The message's text; `-` reads all of standard input
    #[arg(allow_negative_numbers = true)]
    body: OsString,
    /// How many copies to send
    #[arg(long, short = 'n', default_value_t = 1)]
    count: u64,
    /// Set a property; TYPE is string (the default), bool, int, long or double
    #[arg(long = "property", short, value_name = "NAME[:TYPE]=VALUE", value_parser = property)]
    properties: Vec<(String, Value)>,
    /// From 0 to 9; the highest is delivered first
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(..=9))]
    priority: u8,
    /// Expire the message after this long, such as 500ms or 2h; a bare number is seconds
    #[arg(long, value_name = "DURATION", value_parser = options::duration)]
    ttl: Option<Duration>,
    /// Keep the message from consumers for this long
    #[arg(long, value_name = "DURATION", value_parser = options::duration)]
    delay: Option<Duration>,
    /// Let the broker keep the message in memory only
    #[arg(long)]
    non_persistent: bool,
    /// Send a bytes message; a body that is not UTF-8 is always sent as one
    #[arg(long)]
    bytes: bool,
    /// Set JMSCorrelationID
    #[arg(long, value_name = "ID")]
    correlation_id: Option<String>,
    /// Set JMSReplyTo
    #[arg(long, value_name = "DESTINATION", value_parser = options::destination)]
    reply_to: Option<Destination>,
    #[command(flatten)]
    broker: Broker,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let message = message(&args)?;
    options::runtime(1)?.block_on(async {
        let connection = args.broker.builder().connect().await?;
        let producer = connection.session(Mode::Auto).producer(&args.destination).await?;
        let mut confirmed = 0;
        if let Err(error) = send(&producer, &message, args.count, &mut confirmed).await {
            return Err(Failure::from(error).context(format!("{confirmed} of {} messages confirmed", args.count)));
        }
        drain(&connection).await?;
        // Every message is confirmed. To fail now would only make a script send them again.
        drop(connection.close().await);
        Ok(())
    })
}

/// Over dds:// this process may hold the only copy, until a consumer or a broker has it.
async fn drain(connection: &Connection) -> Result<(), Failure> {
    let interrupted = async {
        let explained = async {
            tokio::time::sleep(QUIET_WAIT).await;
            drop(writeln!(std::io::stderr(), "waiting for a consumer, since only this process holds what it sent"));
            std::future::pending().await
        };
        tokio::select! { () = options::interruption() => {}, () = explained => {} }
    };
    tokio::select! {
        biased;
        drained = connection.drain() => Ok(drained?),
        () = interrupted => connection.close().await.map_err(|error| Failure::from(error).context("interrupted")),
    }
}

async fn send(producer: &Producer, message: &Message, count: u64, confirmed: &mut u64) -> trunkline_client::Result<()> {
    let mut pending = VecDeque::new();
    for remaining in (0..count).rev() {
        pending.push_back(producer.send_pipelined(message).await?);
        while let Some(confirmation) =
            (pending.len() >= WINDOW || remaining == 0).then(|| pending.pop_front()).flatten()
        {
            confirmation.await?;
            *confirmed += 1;
        }
    }
    Ok(())
}

fn message(args: &Args) -> Result<Message, Failure> {
    let bytes = if args.body == "-" { standard_input()? } else { args.body.as_encoded_bytes().to_vec() };
    let body = if args.bytes {
        Body::Bytes(bytes)
    } else {
        String::from_utf8(bytes).map_or_else(|error| Body::Bytes(error.into_bytes()), Body::Text)
    };
    let mut message = Message::new(body)
        .with_persistence(!args.non_persistent)
        .with_priority(args.priority)
        .with_time_to_live(args.ttl.unwrap_or_default())
        .with_delay(args.delay.unwrap_or_default());
    for (name, value) in &args.properties {
        message = message.with_property(name, value.clone());
    }
    if let Some(id) = &args.correlation_id {
        message = message.with_correlation_id(id);
    }
    if let Some(destination) = &args.reply_to {
        message = message.with_reply_to(destination.clone());
    }
    Ok(message)
}

fn standard_input() -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    match std::io::stdin().take(INPUT_BYTES_MAX).read_to_end(&mut bytes) {
        Ok(size_bytes) if size_bytes as u64 == INPUT_BYTES_MAX => {
            Err(Failure::new("standard input holds 2 GiB or more").hint("split it into several messages"))
        }
        Ok(_) => Ok(bytes),
        Err(error) => Err(Failure::new(format!("cannot read standard input: {error}"))),
    }
}

fn property(text: &str) -> Result<(String, Value), String> {
    let (key, value) = text.split_once('=').ok_or("write a property as NAME=VALUE, or as NAME:TYPE=VALUE")?;
    let (name, kind) = key.rsplit_once(':').unwrap_or((key, "string"));
    let (name, kind, trimmed) = (name.trim(), kind.trim().to_ascii_lowercase(), value.trim());
    if name.is_empty() {
        return Err("the property has no name".to_owned());
    }
    let parsed = match kind.as_str() {
        "string" => Some(value.into()),
        "bool" | "boolean" => trimmed.to_ascii_lowercase().parse().ok().map(Value::Bool),
        "int" => trimmed.parse().ok().map(Value::Int),
        "long" => trimmed.parse().ok().map(Value::Long),
        "double" => trimmed.parse().ok().map(Value::Double),
        _ => return Err(format!("{kind:?} is not a type: use string, bool, int, long or double")),
    };
    Ok((name.to_owned(), parsed.ok_or_else(|| format!("{value:?} is not a valid {kind}"))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_property_is_text_unless_it_names_a_type() {
        assert_eq!(property("a=7=:x"), Ok(("a".into(), "7=:x".into())));
        assert_eq!(property("a:Long= 7"), Ok(("a".into(), Value::Long(7))));
        assert_eq!(property("a:b:string=c"), Ok(("a:b".into(), "c".into())));
        assert!(["a", "=1", "a:int=x", "a:date=1"].into_iter().all(|text| property(text).is_err()));
    }
}
