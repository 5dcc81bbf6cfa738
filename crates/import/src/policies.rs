//! Destination policies.
//!
//! ActiveMQ applies only the closest entry, while Trunkline adds up all policies that match. So a policy also puts
//! back the default of each key that it would otherwise take from a wider one.

use crate::destinations::{named_by, nameless};
use crate::draft::{Draft, Table, Value};
use crate::node::{Attribute, Node};

pub const EVERYTHING: [&str; 2] = ["queue://>", "topic://>"];
/// The longest duration that the loader takes.
pub const FOR_EVER: &str = "36500d";

pub fn translate(broker: &Node, draft: &mut Draft<'_>) {
    let purges = broker.get("schedulePeriodForDestinationPurge").and_then(Attribute::number).is_some_and(|ms| ms > 0);
    for map in broker.items("destinationPolicy", "policyMap") {
        let defaults = map.open().items("defaultEntry", "policyEntry");
        let defaults =
            defaults.into_iter().filter(|entry| !map.children.iter().any(|child| std::ptr::eq(child, *entry)));
        let mut entries: Vec<_> = defaults.map(|entry| (entry, EVERYTHING.map(String::from).to_vec())).collect();
        entries.extend(map.items("policyEntries", "policyEntry").into_iter().map(|entry| (entry, named_by(entry))));
        for (entry, patterns) in entries {
            let trial = |pattern: &String| Table::new("[[policy]]").with("match", &**pattern);
            let loads = patterns.iter().try_for_each(|pattern| (draft.check)(&trial(pattern).to_string()));
            if let Err(cause) = if patterns.is_empty() { Err(nameless(entry)) } else { loads } {
                entry.verdict.reject(cause);
                continue;
            }
            draft.policies.retain(|(pattern, _)| !patterns.contains(pattern));
            draft.policies.extend(patterns.iter().map(|pattern| (pattern.clone(), trial(pattern))));
            entry.open().verdict.honour(format!("its settings apply to {}", patterns.join(", ")));
            translate_entry(entry, &patterns, purges, draft);
        }
    }
    restore_defaults(draft);
}

fn translate_entry(entry: &Node, patterns: &[String], purges: bool, draft: &mut Draft<'_>) {
    set_flag(entry, "prioritizedMessages", patterns, "prioritized", draft);
    set_flag(entry, "allConsumersExclusiveByDefault", patterns, "exclusive", draft);
    fail_when_full(entry, patterns, draft);
    if let Some(collects) = entry.get("gcInactiveDestinations") {
        let timeout = entry.take("inactiveTimeoutBeforeGC").or(entry.take("inactiveTimoutBeforeGC"));
        let timeout = Value::duration(timeout.and_then(Attribute::number).unwrap_or(60_000).max(1));
        match collects.flag() {
            Some(true) if purges => collects.verdict.follow(draft.set_policy(patterns, "idle_timeout", timeout)),
            Some(true) => collects.verdict.honour("without schedulePeriodForDestinationPurge, nothing is removed"),
            Some(false) => collects.verdict.honour("idle destinations stay"),
            None => {}
        }
    }
    // With any other cursor, a queue's messages leave memory, and the limit does not bound it.
    let is_in_memory = entry.descendants().iter().any(|node| node.is("vmQueueCursor"));
    let is_controlled = entry.get("producerFlowControl").and_then(Attribute::flag) != Some(false);
    if let Some(limit) = entry.get("memoryLimit").filter(|_| is_in_memory && is_controlled) {
        limit.verdict.follow(draft.set_policy(patterns, "max_bytes", limit.text()));
    }
    for name in ["advisoryForSlowConsumers", "advisoryWhenFull", "persistJMSRedelivered", "useConsumerPriority"] {
        let Some(attribute) = entry.get(name) else { continue };
        match attribute.flag() {
            Some(true) => attribute.verdict.honour("this is always on"),
            Some(false) => attribute.verdict.approximate("this is always on"),
            None => {}
        }
    }
    for policy in entry.within("dispatchPolicy") {
        if policy.is("roundRobinDispatchPolicy") {
            policy.verdict.honour("a queue's consumers take turns");
        } else if policy.is("strictOrderDispatchPolicy") {
            policy.verdict.approximate("each producer's order is kept");
        }
    }
    entry.within("deadLetterStrategy").into_iter().for_each(|strategy| dead_letters(strategy, patterns, draft));
    let topics: Vec<_> = patterns.iter().filter(|pattern| pattern.starts_with("topic:")).collect();
    entry.within("subscriptionRecoveryPolicy").into_iter().for_each(|policy| recovery(policy, &topics, draft));
}

fn set_flag(node: &Node, name: &str, patterns: &[String], key: &'static str, draft: &mut Draft<'_>) {
    if let Some((attribute, flag)) = node.get(name).and_then(|attribute| Some((attribute, attribute.flag()?))) {
        attribute.verdict.follow(draft.set_policy(patterns, key, flag));
    }
}

pub fn fail_when_full<T: AsRef<str>>(node: &Node, patterns: &[T], draft: &mut Draft<'_>) {
    if let Some(fails) = node.get("sendFailIfNoSpace") {
        match fails.flag() {
            Some(true) => fails.verdict.follow(draft.set_policy(patterns, "when_full", "reject")),
            Some(false) => fails.verdict.honour("a send to a full destination waits"),
            None => {}
        }
    }
    if let Some(timeout) = node.get("sendFailIfNoSpaceAfterTimeout").filter(|it| it.number().is_some_and(|ms| ms > 0))
        && let Ok(note) = draft.set_policy(patterns, "when_full", "reject")
    {
        timeout.verdict.approximate(format!("a send to a full destination fails at once: {note}"));
    }
}

fn dead_letters(strategy: &Node, patterns: &[String], draft: &mut Draft<'_>) {
    if strategy.is("discarding") || strategy.is("discardingDeadLetterStrategy") {
        return strategy.verdict.follow(draft.set_policy(patterns, "dead_letter", "discard"));
    } else if strategy.is("individualDeadLetterStrategy") {
        strategy.open().verdict.follow(draft.set_policy(patterns, "dead_letter", "own"));
        for kind in ["Queue", "Topic"] {
            let own: Vec<_> = patterns.iter().filter(|pattern| pattern.starts_with(&kind.to_lowercase())).collect();
            // The default is written too, so that no wider policy's prefix applies.
            let _ = draft.set_policy(&own, "dead_letter_prefix", &*format!("ActiveMQ.DLQ.{kind}."));
            match strategy.get(&format!("{kind}Prefix")) {
                Some(prefix) if own.is_empty() => prefix.verdict.honour("it does not concern this kind of destination"),
                Some(prefix) => prefix.verdict.follow(draft.set_policy(&own, "dead_letter_prefix", prefix.text())),
                None => {}
            }
            if let Some(uses_queue) = strategy.get(&format!("useQueueFor{kind}Messages")) {
                let note = "dead letters always go to a queue";
                uses_queue.verdict.follow(if uses_queue.flag() == Some(true) {
                    Ok(note.into())
                } else {
                    Err(note.into())
                });
            }
        }
    } else if strategy.is("sharedDeadLetterStrategy") {
        strategy.open().verdict.follow(draft.set_policy(patterns, "dead_letter", "shared"));
        if let Some(queue) = strategy.get("deadLetterQueue") {
            queue.verdict.follow(draft.set_policy(patterns, "dead_letter_queue", queue.text()));
        }
        for queue in strategy.within("deadLetterQueue") {
            let name = named_by(queue).pop().ok_or_else(|| nameless(queue));
            let name = name.map(|name| name.trim_start_matches("queue://").to_owned());
            queue.verdict.follow(name.and_then(|name| draft.set_policy(patterns, "dead_letter_queue", &*name)));
        }
    } else {
        return;
    }
    set_flag(strategy, "processExpired", patterns, "dead_letter_expired", draft);
    set_flag(strategy, "processNonPersistent", patterns, "dead_letter_non_persistent", draft);
}

fn recovery(policy: &Node, topics: &[&String], draft: &mut Draft<'_>) {
    let number = |name, default| policy.open().take(name).and_then(Attribute::number).unwrap_or(default);
    let (key, value) = match policy.name.to_lowercase().trim_end_matches("subscriptionrecoverypolicy") {
        _ if topics.is_empty() => return policy.verdict.honour("it has no effect on a queue"),
        "no" | "retainedmessage" => return policy.verdict.honour("a retroactive consumer gets the retained message"),
        "lastimage" => ("recover_count", Value::from(1)),
        "fixedcount" => ("recover_count", number("maximumSize", 100).into()),
        "timed" => ("recover_age", Value::duration(number("recoverDuration", 60_000))),
        "fixedsized" => {
            // ActiveMQ counts at least a kilobyte for each message.
            let written = draft.set_policy(topics, "recover_count", (number("maximumSize", 64 << 10) / 1024).max(1));
            let approximate = |note| policy.verdict.approximate(format!("messages are counted, not bytes: {note}"));
            return written.map_or_else(|cause| policy.verdict.reject(cause), approximate);
        }
        _ => return,
    };
    policy.verdict.follow(draft.set_policy(topics, key, value));
}

fn restore_defaults(draft: &mut Draft<'_>) {
    let defaults: [(_, Value); 8] = [
        ("exclusive", false.into()),
        ("dead_letter", "shared".into()),
        ("dead_letter_queue", "ActiveMQ.DLQ".into()),
        ("dead_letter_expired", true.into()),
        ("dead_letter_non_persistent", false.into()),
        ("idle_timeout", FOR_EVER.into()),
        ("max_bytes", "1000000TB".into()),
        ("when_full", "block".into()),
    ];
    let mut wider = draft.policies.clone();
    wider.retain(|(pattern, _)| pattern.contains(['*', '>']));
    for (pattern, table) in &mut draft.policies {
        let parents: Vec<_> = wider.iter().filter(|(other, _)| covers(other, pattern)).collect();
        for (key, default) in &defaults {
            let differs = |(other, value): &(&str, Value)| other == key && value != default;
            if !table.has(key) && parents.iter().any(|(_, parent)| parent.keys.iter().any(differs)) {
                // The loader refuses a key that the policy's own make pointless, and then none is needed.
                let _ = table.try_set(key, default.clone(), draft.check);
            }
        }
    }
}

/// Whether some destination matches both, and Trunkline lets `narrow` win there.
fn covers(wide: &str, narrow: &str) -> bool {
    let (Some((kind, wide)), Some((other_kind, narrow))) = (wide.split_once("://"), narrow.split_once("://")) else {
        return false;
    };
    let rank = |segment: &str| ["*", ">"].iter().position(|wildcard| *wildcard == segment).map_or(0, |at| at + 1);
    let (mut wides, mut narrows) = (wide.split('.'), narrow.split('.'));
    let overlaps = loop {
        match (wides.next(), narrows.next()) {
            (Some(">"), _) | (_, Some(">")) | (None, None) => break true,
            (Some(left), Some(right)) if left == right || left == "*" || right == "*" => {}
            _ => break false,
        }
    };
    kind == other_kind && overlaps && narrow.split('.').map(rank).lt(wide.split('.').map(rank))
}
