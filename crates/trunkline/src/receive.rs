//! `trunkline receive`. A message is acknowledged only after its body has been flushed to standard output.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use serde_json::Value as Json;
use trunkline_client::{Body, Consumer, Delivery, Destination, Mode, Source};

use crate::failure::Failure;
use crate::options::{self, Broker};

/// How many messages the broker may send ahead. Half as many are printed, at most, between acknowledgements.
const PREFETCH_MAX: u64 = 1000;

#[derive(clap::Args)]
#[command(after_help = "Text and bytes are printed as they are, and maps and streams as JSON.")]
pub struct Args {
    /// queue://NAME, topic://NAME or a plain queue name
    #[arg(value_parser = options::destination)]
    destination: Destination,
    /// Stop after this many messages [default: go on until interrupted]
    #[arg(long, short = 'n')]
    count: Option<u64>,
    /// Receive only what matches a JMS selector, such as "region = 'EU'"
    #[arg(long, short)]
    selector: Option<String>,
    /// Fail if no message comes for this long, such as 500ms or 1m; a bare number is seconds
    #[arg(long, short, value_name = "DURATION", value_parser = options::duration)]
    timeout: Option<Duration>,
    /// Use a topic's subscription of this name, which collects messages between runs
    #[arg(long, value_name = "NAME", conflicts_with = "shared")]
    durable: Option<String>,
    /// Divide a topic's messages with the other consumers of the subscription of this name
    #[arg(long, value_name = "NAME")]
    shared: Option<String>,
    /// The connection's name, which --durable needs
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    #[command(flatten)]
    broker: Broker,
}

pub fn run(args: Args) -> Result<(), Failure> {
    options::runtime(1)?.block_on(async {
        let builder = args.client_id.iter().fold(args.broker.builder(), |builder, id| builder.client_id(id));
        let connection = builder.connect().await?;
        let prefetch = args.count.unwrap_or(u64::MAX).min(PREFETCH_MAX) as u32;
        let source = Source::new(&args.destination).selector(args.selector.as_deref().unwrap_or_default());
        let source = match (&args.durable, &args.shared) {
            (Some(name), _) => source.durable(name),
            (_, Some(name)) => source.shared(name),
            (None, None) => source,
        };
        let mut consumer = connection.session(Mode::Client).consumer(source.prefetch(prefetch)).await?;
        let printed = print_all(&mut consumer, &args).await;
        let closed = connection.close().await;
        printed.and(closed.map_err(|error| Failure::from(error).context("what was printed may be delivered again")))
    })
}

async fn print_all(consumer: &mut Consumer, args: &Args) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    // So that the consumer closes, and the messages it never printed stay unflagged.
    let mut interruption = std::pin::pin!(options::interruption());
    let (count, timeout) = (args.count.unwrap_or(u64::MAX), args.timeout.unwrap_or(Duration::MAX));
    let mut printed = 0;
    let progress = |printed| args.count.map_or(format!("{printed}"), |count| format!("{printed} of {count}"));
    while printed < count {
        let mut last = tokio::select! {
            biased;
            () = &mut interruption => return match args.count {
                Some(_) => Err(Failure::new(format!("interrupted after {} messages", progress(printed)))),
                None => Ok(()),
            },
            next = tokio::time::timeout(timeout, consumer.receive()) => next.map_err(|_| {
                let cause = format!("no message came from {} for {timeout:?}", args.destination);
                Failure::new(format!("{cause}, after {} were received", progress(printed)))
                    .hint("check the destination and any selector, or raise --timeout")
            })??,
        };
        let batch_end = count.min(printed + PREFETCH_MAX / 2);
        let more = loop {
            print(&last, &mut out).map_err(Failure::output)?;
            printed += 1;
            match if printed < batch_end { consumer.try_receive() } else { Ok(None) } {
                Ok(Some(next)) => last = next,
                other => break other,
            }
        };
        out.flush().map_err(Failure::output)?;
        last.acknowledge()?;
        more?;
    }
    Ok(())
}

fn print(delivery: &Delivery, out: &mut impl Write) -> io::Result<()> {
    write_body(delivery.body(), out)?;
    out.write_all(b"\n")
}

fn write_body(body: &Body, out: &mut impl Write) -> io::Result<()> {
    match body {
        Body::Text(text) => out.write_all(text.as_bytes()),
        Body::Bytes(bytes) | Body::Object(bytes) => out.write_all(bytes),
        Body::Map(_) | Body::Stream(_) => write!(out, "{}", body.deserialize::<Json>().map_err(io::Error::other)?),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use trunkline_client::Value;

    use super::*;

    #[test]
    fn a_structured_body_is_one_line_of_json() {
        let items = vec![Value::Float(0.1), Value::Double(f64::NAN), Value::Long(i64::MAX), "a\nb".into(), Value::Null];
        let mut out = Vec::new();
        write_body(&Body::Map(vec![("items".into(), Value::List(items))]), &mut out).unwrap();
        assert_eq!(str::from_utf8(&out), Ok(r#"{"items":[0.1,"NaN",9223372036854775807,"a\nb",null]}"#));
    }
}
