//! The `[[policy]]` tables. `docs/policies.md` is the reference.

use trunkline_broker::{DeadLetters, Guarantee, Jmsx, Policy, PolicyRule, WhenFull};
use trunkline_message::{Address, AddressKind};

use super::document::{Mistake, Table, Value};
use super::routes::{destination, target};
use super::units;

/// Each remembered id takes about 50 bytes of memory.
const DUPLICATE_WINDOW_MAX: usize = 10_000_000;
/// Delivery counts are kept in 16 bits.
const REDELIVERY_ATTEMPTS_MAX: u32 = 60_000;

pub(super) fn read(root: &mut Table<'_>) -> Result<Vec<PolicyRule>, Mistake> {
    let mut rules: Vec<PolicyRule> = Vec::new();
    let Some(tables) = root.get("policy")? else { return Ok(rules) };
    tables.each(|value| {
        let (pattern, policy) = value.table(|table| Ok((table.get("match")?, read_policy(table)?)))?;
        let place = pattern
            .ok_or_else(|| value.mistake("`match` is missing; name a destination or a pattern, such as \">\""))?;
        let rule = PolicyRule { pattern: destination(place)?, policy };
        if let Some((key, problem)) = contradiction(&rule) {
            return Err(value.entry(key).unwrap_or(place).mistake(problem));
        }
        let combined = |first: &PolicyRule, second: &PolicyRule| {
            PolicyRule::combined(&[first.clone(), second.clone()], &rule.pattern)
        };
        if rules.iter().any(|other| other.pattern == rule.pattern && combined(other, &rule) != combined(&rule, other)) {
            return Err(place
                .mistake("an earlier policy for this pattern gives a key another value; make one policy of the two"));
        }
        rules.push(rule);
        Ok(())
    })?;
    Ok(rules)
}

fn read_policy(table: &mut Table<'_>) -> Result<Policy, Mistake> {
    let count = |value: Value<'_>| value.whole_number(1, i64::MAX as u64);
    let size =
        |value: Value<'_>| value.quantity(|text| units::size_within(text, 1, usize::MAX)).map(|size| size as u64);
    let duration = |value: Value<'_>| value.quantity(units::parse_duration).map(|duration| duration.as_millis() as u64);
    let text = |value: Value<'_>| value.text().map(str::to_owned);
    let flag = |value: Value<'_>| value.flag();
    Ok(Policy {
        max_messages: table.read("max_messages", count)?,
        max_bytes: table.read("max_bytes", size)?,
        max_message_bytes: table.read("max_message_size", size)?,
        max_consumers: table.read("max_consumers", |value| value.whole_number(1, 1_000_000))?,
        when_full: table.read("when_full", |value| {
            use WhenFull::{Block, DeadLetter, DropOldest, Reject};
            value.choice(&[
                ("block", Block),
                ("reject", Reject),
                ("drop-oldest", DropOldest),
                ("dead-letter", DeadLetter),
            ])
        })?,
        prioritized: table.read("prioritized", flag)?,
        exclusive: table.read("exclusive", flag)?,
        last_value_key: table.read("last_value_key", text)?,
        delivery: table.read("delivery", |value| {
            use Guarantee::{AtLeastOnce, AtMostOnce, ExactlyOnce};
            value.choice(&[("at-most-once", AtMostOnce), ("at-least-once", AtLeastOnce), ("exactly-once", ExactlyOnce)])
        })?,
        duplicate_id: table.read("duplicate_id", text)?,
        duplicate_window: table.read("duplicate_window", |value| value.whole_number(1, DUPLICATE_WINDOW_MAX))?,
        dead_letter: table.read("dead_letter", |value| {
            value.choice(&[
                ("shared", DeadLetters::Shared),
                ("own", DeadLetters::Own),
                ("discard", DeadLetters::Discard),
            ])
        })?,
        dead_letter_queue: table.read("dead_letter_queue", queue_name)?,
        dead_letter_prefix: table.read("dead_letter_prefix", queue_name)?,
        dead_letter_expired: table.read("dead_letter_expired", flag)?,
        dead_letter_non_persistent: table.read("dead_letter_non_persistent", flag)?,
        max_deliveries: table.read("max_deliveries", |value| value.whole_number(0, u16::MAX))?,
        redelivery_attempts: table
            .read("redelivery_attempts", |value| value.whole_number(0, REDELIVERY_ATTEMPTS_MAX))?,
        redelivery_delay_ms: table.read("redelivery_delay", duration)?,
        redelivery_multiplier: table.read("redelivery_multiplier", |value| {
            let factor = |text: &str| text.parse().ok().filter(|factor| (1.0..=1000.0).contains(factor));
            value.quantity(|text| factor(text).ok_or("the value is not valid; write a number from 1 to 1000".into()))
        })?,
        redelivery_delay_max_ms: table.read("redelivery_delay_max", duration)?,
        recover_count: table.read("recover_count", count)?,
        recover_age_ms: table.read("recover_age", duration)?,
        recover_key: table.read("recover_key", text)?,
        journal_age_ms: table.read("journal_age", duration)?,
        journal_bytes: table.read("journal_size", size)?,
        persistent: table.read("persistent", flag)?,
        priority: table.read("priority", |value| value.whole_number(0, 9))?,
        time_to_live_ms: table
            .read("time_to_live", |value| value.choice(&[("never", 0)]).or_else(|_| duration(value)))?,
        time_to_live_max_ms: table.read("time_to_live_max", duration)?,
        jmsx: table.read("jmsx", read_jmsx)?,
        idle_timeout_ms: table.read("idle_timeout", duration)?,
        subscription_timeout_ms: table.read("subscription_timeout", duration)?,
    })
}

fn queue_name(value: Value<'_>) -> Result<String, Mistake> {
    let Address { kind, name } = target(value)?;
    if kind == AddressKind::Queue {
        Ok(name.to_string())
    } else {
        Err(value.mistake("it must be a queue; leave out topic://"))
    }
}

fn read_jmsx(value: Value<'_>) -> Result<Jmsx, Mistake> {
    let names = [
        ("JMSXUserID", 0),
        ("JMSXAppID", 1),
        ("JMSXProducerTXID", 2),
        ("JMSXRcvTimestamp", 3),
        ("JMSXConsumerTXID", 4),
    ];
    let [user_id, app_id, producer_transaction_id, receive_timestamp, consumer_transaction_id] = match value.flag() {
        Ok(all) => [all; 5],
        Err(_) => {
            value.each(|name| name.choice(&names)).map(|chosen| names.map(|(_, number)| chosen.contains(&number)))?
        }
    };
    Ok(Jmsx { user_id, app_id, producer_transaction_id, receive_timestamp, consumer_transaction_id })
}

/// The key at fault and why, if a policy's own keys cannot all hold.
fn contradiction(PolicyRule { pattern, policy }: &PolicyRule) -> Option<(&'static str, &'static str)> {
    let is_above = |value: Option<u64>, max: Option<u64>| value.zip(max).is_some_and(|(value, max)| value > max);
    let is_not = |kind| policy.dead_letter.is_some_and(|chosen| chosen != kind);
    let discards = policy.dead_letter == Some(DeadLetters::Discard);
    let repeats = policy.delivery.is_some_and(|delivery| delivery != Guarantee::ExactlyOnce);
    let is_queue = pattern.kind == AddressKind::Queue;
    let never_redelivers = policy.redelivery_attempts == Some(0);
    let for_topics = "it applies to topics only; write match = \"topic://NAME\"";
    let no_dead_letters = "it contradicts dead_letter = \"discard\"; remove one of the two";
    let not_exactly_once = "it has no effect with this `delivery`; write delivery = \"exactly-once\"";
    let checks = [
        ("max_message_size", is_above(policy.max_message_bytes, policy.max_bytes), "it is above max_bytes; lower it"),
        ("when_full", discards && policy.when_full == Some(WhenFull::DeadLetter), no_dead_letters),
        ("dead_letter_expired", discards && policy.dead_letter_expired == Some(true), no_dead_letters),
        ("dead_letter_non_persistent", discards && policy.dead_letter_non_persistent == Some(true), no_dead_letters),
        (
            "dead_letter_queue",
            policy.dead_letter_queue.is_some() && (is_not(DeadLetters::Shared) || policy.dead_letter_prefix.is_some()),
            "it contradicts dead_letter or dead_letter_prefix; it goes with dead_letter = \"shared\" alone",
        ),
        (
            "dead_letter_queue",
            is_queue && policy.dead_letter_queue.as_deref() == Some(&pattern.name),
            "a queue cannot be its own dead-letter queue; name another",
        ),
        (
            "dead_letter_prefix",
            policy.dead_letter_prefix.is_some() && is_not(DeadLetters::Own),
            "it contradicts dead_letter; it goes with dead_letter = \"own\"",
        ),
        (
            "redelivery_attempts",
            policy.delivery == Some(Guarantee::AtMostOnce) && policy.redelivery_attempts.is_some() && !never_redelivers,
            "it contradicts delivery = \"at-most-once\"; remove one of the two",
        ),
        (
            "redelivery_delay",
            is_above(policy.redelivery_delay_ms, policy.redelivery_delay_max_ms),
            "it is above redelivery_delay_max; lower it",
        ),
        (
            "persistent",
            policy.delivery == Some(Guarantee::ExactlyOnce) && policy.persistent == Some(false),
            "it contradicts delivery = \"exactly-once\", which stores every message; remove one of the two",
        ),
        ("duplicate_id", repeats && policy.duplicate_id.is_some(), not_exactly_once),
        ("duplicate_window", repeats && policy.duplicate_window.is_some(), not_exactly_once),
        (
            "time_to_live",
            is_above(policy.time_to_live_ms.map(|ms| if ms == 0 { u64::MAX } else { ms }), policy.time_to_live_max_ms),
            "it is above time_to_live_max; lower it",
        ),
        ("recover_count", is_queue && policy.recover_count.is_some(), for_topics),
        ("recover_age", is_queue && policy.recover_age_ms.is_some(), for_topics),
        ("recover_key", is_queue && policy.recover_key.is_some(), for_topics),
        ("subscription_timeout", is_queue && policy.subscription_timeout_ms.is_some(), for_topics),
    ];
    checks.into_iter().find(|(_, is_broken, _)| *is_broken).map(|(key, _, problem)| (key, problem))
}
