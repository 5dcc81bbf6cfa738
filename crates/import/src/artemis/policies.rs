//! Address settings, and the attributes of queues, as policies. In both brokers all that match apply.

use super::addresses::Addresses;
use super::patterns::{Pattern, Syntax, literal};
use crate::draft::{Draft, Value};
use crate::node::{Attribute, Node, no_value};

const LAST_VALUE_KEY: &str = "_AMQ_LVQ_NAME";
/// What undoes a wider policy's limit.
const UNLIMITED: i64 = 1 << 62;
const LIMIT_SETTINGS: [&str; 6] = [
    "address-full-policy",
    "page-full-policy",
    "max-size-bytes",
    "max-size-messages",
    "page-limit-bytes",
    "page-limit-messages",
];

type Outcome = Result<Verdict, String>;

enum Verdict {
    Exact(String),
    Near(String),
}

/// Where one element's keys go.
struct Target<'a, 'd> {
    patterns: Vec<String>,
    draft: &'a mut Draft<'d>,
}

impl Target<'_, '_> {
    fn set(&mut self, key: &'static str, value: impl Into<Value>) -> Outcome {
        self.draft.set_policy(&self.patterns, key, value).map(Verdict::Exact)
    }

    fn set_near(&mut self, key: &'static str, value: impl Into<Value>, departure: &str) -> Outcome {
        self.draft.set_policy(&self.patterns, key, value).map(|note| Verdict::Near(format!("{note}; {departure}")))
    }
}

fn judge(verdict: &crate::node::Verdict, outcome: Option<Outcome>) {
    match outcome {
        Some(Ok(Verdict::Exact(note))) => verdict.honour(note),
        Some(Ok(Verdict::Near(note))) => verdict.approximate(note),
        Some(Err(cause)) => verdict.reject(cause),
        None => {}
    }
}

pub fn translate(core: &Node, syntax: &Syntax, addresses: &Addresses, draft: &mut Draft<'_>) {
    let mut settings = Vec::new();
    for setting in core.items("address-settings", "address-setting") {
        let pattern = match setting.raw("match") {
            Some(Attribute { unresolved: Some(placeholder), .. }) => Err(no_value(placeholder)),
            _ => syntax.pattern(setting.take("match").map_or("", Attribute::text)),
        };
        match pattern {
            Ok(pattern) => settings.push((pattern, setting.open())),
            Err(cause) => setting.verdict.reject(cause),
        }
    }
    // The widest first, so that where two write to one policy the closer one stays.
    settings.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.rank()));
    let of_queues = std::mem::take(&mut draft.policies);
    let (of_queues, of_all): (Vec<_>, Vec<_>) = of_queues.into_iter().partition(|(pattern, _)| !pattern.ends_with('>'));
    draft.policies = of_all;
    for (at, (pattern, setting)) in settings.iter().enumerate() {
        let aliases =
            addresses.aliases().filter(|(address, _)| pattern.0 != ">" && pattern.covers(&Pattern((*address).into())));
        let patterns = pattern.of_both_kinds().into_iter().chain(aliases.map(|(_, queue)| format!("queue://{queue}")));
        let mut target = Target { patterns: patterns.collect(), draft };
        let wider = settings[..at].iter().rev().filter(|(wider, _)| wider.covers(pattern)).map(|(_, wider)| *wider);
        let lineage: Vec<_> = [*setting].into_iter().chain(wider).collect();
        for child in setting.children.iter().filter(|child| child.unresolved().is_none()) {
            judge(
                &child.verdict,
                of_address(&child.name.to_lowercase(), &child.text, &lineage, addresses, &mut target),
            );
        }
        if LIMIT_SETTINGS.iter().any(|name| setting.setting(name).is_some()) {
            limits(&lineage, &mut target);
        }
    }
    // A queue's own attributes come before its address's.
    for (pattern, table) in of_queues {
        for (key, value) in table.keys {
            let _ = draft.set_policy(&[&pattern], key, value);
        }
    }
}

pub fn of_queue(queue: &Node, name: &str, draft: &mut Draft<'_>) {
    let mut target = Target { patterns: vec![format!("queue://{name}")], draft };
    for attribute in queue.attributes.iter().filter(|attribute| attribute.unresolved.is_none()) {
        judge(&attribute.verdict, of_either(&attribute.name.to_lowercase(), attribute.text(), &mut target));
    }
    if let Some((durable, is_durable)) = queue.setting("durable").and_then(|it| Some((it, it.flag()?))) {
        judge(&durable.verdict, Some(if is_durable { exact("it is stored") } else { target.set("persistent", false) }));
    }
}

fn exact(note: &str) -> Outcome {
    Ok(Verdict::Exact(note.into()))
}

fn near(note: &str) -> Outcome {
    Ok(Verdict::Near(note.into()))
}

fn number(text: &str) -> Result<i64, String> {
    text.parse().map_err(|_| format!("\"{text:.200}\" is not a whole number"))
}

fn flag(text: &str) -> Result<bool, String> {
    text.to_lowercase().parse().map_err(|_| format!("\"{text:.200}\" is not true or false"))
}

/// The text of the closest setting that has one.
fn inherited<'a>(lineage: &[&'a Node], name: &str) -> Option<&'a str> {
    lineage.iter().find_map(|setting| setting.setting(name)).map(|child| &*child.text)
}

/// What a queue has as an attribute, and an address as a default.
fn of_either(name: &str, text: &str, target: &mut Target<'_, '_>) -> Option<Outcome> {
    let is_off = ["false", "-1"].contains(&&*text.to_lowercase());
    Some(match name {
        "exclusive" | "exclusive-queue" => flag(text).and_then(|is_on| target.set("exclusive", is_on)),
        "last-value" | "last-value-queue" | "max-consumers" | "ring-size" if is_off => {
            near("it is off, unless a wider policy turns it on")
        }
        "last-value" | "last-value-queue" => flag(text).and_then(|_| {
            let has_key = target
                .draft
                .policies
                .iter()
                .any(|(it, table)| *it == target.patterns[0] && table.has("last_value_key"));
            if has_key { exact("it has its `last_value_key`") } else { target.set("last_value_key", LAST_VALUE_KEY) }
        }),
        "last-value-key" => target.set("last_value_key", text),
        "max-consumers" => number(text).and_then(|count| target.set("max_consumers", count)),
        "ring-size" => number(text).and_then(|count| {
            target.set("when_full", "drop-oldest")?;
            target.set("max_messages", count)
        }),
        "purge-on-no-consumers"
        | "non-destructive"
        | "group-rebalance"
        | "group-rebalance-pause-dispatch"
        | "group-buckets"
        | "delay-before-dispatch"
            if is_off =>
        {
            exact("it is off")
        }
        "consumers-before-dispatch" if text == "0" => exact("it is off"),
        "enabled" if text.eq_ignore_ascii_case("true") => exact("a queue is always enabled"),
        _ => return None,
    })
}

fn of_address(
    name: &str,
    text: &str,
    lineage: &[&Node],
    addresses: &Addresses,
    target: &mut Target<'_, '_>,
) -> Option<Outcome> {
    let (is_on, is_unset) = (text.eq_ignore_ascii_case("true"), text == "-1");
    let redelivers = inherited(lineage, "redelivery-delay").is_some_and(|delay| delay != "0");
    let of_rejections = "it holds only with `redelivery_attempts`; what is rolled back comes again at once";
    Some(match name {
        "dead-letter-address" | "auto-create-dead-letter-resources" | "dead-letter-queue-prefix" => {
            dead_letters(lineage, addresses, target)
        }
        "expiry-address" if text.is_empty() => target.set("dead_letter_expired", false),
        "expiry-address" => {
            target.set_near("dead_letter_expired", true, "they go to the dead-letter queue, with their cause")
        }
        "max-delivery-attempts" => number(text).and_then(|count| target.set("max_deliveries", count.max(0))),
        "redelivery-delay" if text == "0" => exact("a message that is rolled back comes again at once"),
        "redelivery-delay" => {
            number(text).and_then(|ms| target.set_near("redelivery_delay", Value::duration(ms), of_rejections))
        }
        "max-redelivery-delay" if redelivers => {
            number(text).and_then(|ms| target.set_near("redelivery_delay_max", Value::duration(ms), of_rejections))
        }
        "redelivery-delay-multiplier" if redelivers => target.set_near("redelivery_multiplier", text, of_rejections),
        "max-redelivery-delay" | "redelivery-delay-multiplier" => exact("there is no delay for it to change"),
        "expiry-delay" | "min-expiry-delay" | "max-expiry-delay" if is_unset => exact("the sender's expiry holds"),
        "expiry-delay" => {
            Err("nothing sets an expiry only where there is none; `time_to_live_max` also caps longer ones".into())
        }
        "max-expiry-delay" => number(text).and_then(|ms| target.set("time_to_live_max", Value::duration(ms))),
        "no-expiry" if is_on => target.set("time_to_live", "never"),
        "id-cache-size" => number(text).and_then(|count| target.set("duplicate_window", count)),
        "retroactive-message-count" if text != "0" => number(text).and_then(|count| {
            let note = target.draft.set_policy(&target.patterns[1..2], "recover_count", count)?;
            Ok(Verdict::Near(note + "; only a consumer that asks to be retroactive gets them"))
        }),
        "auto-create-queues" | "auto-create-addresses" | "auto-create-jms-queues" | "auto-create-jms-topics" => {
            match is_on {
                true => exact("a destination is created on its first use"),
                false => Err("a destination is created by any user with the right `admin` on it".into()),
            }
        }
        "auto-delete-queues" | "auto-delete-addresses" | "auto-delete-jms-queues" | "auto-delete-jms-topics" => {
            match is_on {
                true => near("an unused destination is kept, which costs little; `idle_timeout` would remove it"),
                false => exact("destinations are kept"),
            }
        }
        "no-expiry" | "retroactive-message-count" | "send-to-dla-on-no-route" | "auto-create-expiry-resources"
            if !is_on =>
        {
            exact("it is off")
        }
        "last-value-queue" => return of_either(name, text, target),
        _ => return of_either(name.strip_prefix("default-")?, text, target),
    })
}

fn dead_letters(lineage: &[&Node], addresses: &Addresses, target: &mut Target<'_, '_>) -> Outcome {
    let address = inherited(lineage, "dead-letter-address").unwrap_or_default();
    if address.is_empty() {
        return near("a dead letter is kept, where Artemis would drop it; `dead_letter = \"discard\"` does the same");
    }
    target.set("dead_letter_non_persistent", true)?;
    if inherited(lineage, "expiry-address").is_none() {
        target.set("dead_letter_expired", false)?;
    }
    if inherited(lineage, "auto-create-dead-letter-resources").is_some_and(|text| text.eq_ignore_ascii_case("true")) {
        target.set("dead_letter", "own")?;
        return target.set("dead_letter_prefix", inherited(lineage, "dead-letter-queue-prefix").unwrap_or("DLQ."));
    }
    target.set("dead_letter", "shared")?;
    target.set("dead_letter_queue", addresses.queue_of(literal(address)?))
}

/// Artemis has one pair of limits for its memory and another for its disk. Its policy says which of them refuse.
fn limits(lineage: &[&Node], target: &mut Target<'_, '_>) {
    let of = |lineage: &[&Node]| {
        let policy = inherited(lineage, "address-full-policy").unwrap_or("PAGE").to_uppercase();
        let (names, policy) = match &*policy {
            "PAGE" => (&LIMIT_SETTINGS[4..], inherited(lineage, "page-full-policy").unwrap_or("FAIL").to_uppercase()),
            _ => (&LIMIT_SETTINGS[2..4], policy),
        };
        (names, [0, 1].map(|at| inherited(lineage, names[at]).filter(|text| *text != "-1").map(str::to_owned)), policy)
    };
    let ((names, own, policy), (_, wider, _)) = (of(lineage), of(&lineage[1..]));
    let mut outcomes = Vec::new();
    for (at, key) in ["max_bytes", "max_messages"].into_iter().enumerate() {
        let outcome = match (&own[at], &wider[at]) {
            (Some(size), _) if key == "max_bytes" => target.set(key, &**size),
            (Some(count), _) => number(count).and_then(|count| target.set(key, count)),
            (None, Some(_)) => target.set(key, UNLIMITED),
            (None, None) => exact("there is no such limit"),
        };
        outcomes.push((names[at], outcome));
    }
    let mut when_full = || match &*policy {
        _ if own == [None, None] => exact("a backlog moves to disk, and has no limit"),
        "BLOCK" => target.set("when_full", "block"),
        "FAIL" => target.set("when_full", "reject"),
        "DROP" => {
            target.set_near("when_full", "dead-letter", "the new message is kept there, where Artemis would drop it")
        }
        _ => Err(format!("{policy:.200} is no such policy")),
    };
    outcomes.extend([(LIMIT_SETTINGS[0], when_full()), (LIMIT_SETTINGS[1], when_full())]);
    let paging = LIMIT_SETTINGS[2..].iter().filter(|name| !names.contains(name));
    outcomes.extend(paging.map(|name| (*name, near("a backlog moves to disk under the broker's one `memory_limit`"))));
    for (name, outcome) in outcomes {
        if let Some(child) = lineage[0].setting(name) {
            judge(&child.verdict, Some(outcome));
        }
    }
}
