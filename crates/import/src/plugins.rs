//! Broker plugins. One that is not known could be anybody's guard, so it ends the import.

use crate::destinations::{named_by, nameless};
use crate::draft::{Draft, Value};
use crate::node::{Attribute, Node, no_value};
use crate::policies::{EVERYTHING, FOR_EVER};
use crate::report::{Setting, Status};
use crate::{ImportError, authentication, authorization};

const REDELIVERY_ATTEMPTS_MAX: i64 = 60_000;

/// Plugins that guard nothing, and have no setting here.
const HARMLESS: [(&str, Status, &str); 6] = [
    ("statisticsBrokerPlugin", Status::Honoured, "the ActiveMQ.Statistics destinations always answer"),
    ("loggingBrokerPlugin", Status::Approximated, "logins go to the audit log; messages are not logged"),
    ("runtimeConfigurationPlugin", Status::Approximated, "the file is not watched; SIGHUP reloads it"),
    ("destinationsPlugin", Status::Honoured, "destinations are always stored"),
    (
        "traceBrokerPathPlugin udpTraceBrokerPlugin multicastTraceBrokerPlugin destinationDotFilePlugin \
         connectionDotFilePlugin",
        Status::Unsupported,
        "Trunkline writes no such trace",
    ),
    (
        "virtualSelectorCacheBrokerPlugin subQueueSelectorCacheBrokerPlugin destinationPathSeparatorPlugin \
         destinationPathSeparatorBroker partitionBrokerPlugin",
        Status::Unsupported,
        "Trunkline has nothing like it",
    ),
];

pub fn translate(broker: &Node, draft: &mut Draft<'_>) -> Result<(), ImportError> {
    if let Some(plugins) = broker.raw("plugins") {
        return Err(broker.unsafe_to_drop(broker, format!("its plugins, {}, are not in the files", plugins.text())));
    }
    let (mut authenticators, mut authorizers) = (Vec::new(), Vec::new());
    let outside = |child: &&Node| child.name.ends_with("Plugin");
    for plugin in broker.within("plugins").into_iter().chain(broker.children.iter().filter(outside)) {
        let harmless = HARMLESS.iter().find(|(names, ..)| names.split(' ').any(|name| plugin.is(name)));
        match &*plugin.name.to_lowercase() {
            _ if let Some((_, status, note)) = harmless => plugin.verdict.give(*status, *note),
            "simpleauthenticationplugin"
            | "jaasauthenticationplugin"
            | "jaascertificateauthenticationplugin"
            | "jaasdualauthenticationplugin" => authenticators.push(plugin),
            "authorizationplugin" => authorizers.push(plugin),
            "redeliveryplugin" => redelivery(plugin, draft),
            "timestampingbrokerplugin" => time_stamping(plugin, draft),
            "discardingdlqbrokerplugin" => discarding(plugin, draft),
            "forcepersistencymodebrokerplugin" => {
                let is_persistent = plugin.open().take("persistenceFlag").and_then(Attribute::flag) == Some(true);
                plugin.verdict.follow(draft.set_policy(&EVERYTHING, "persistent", is_persistent));
            }
            _ => return Err(plugin.unsafe_to_drop(plugin, "Trunkline does not know this plugin, which may be a guard")),
        }
    }
    if let Some(second) = authenticators.get(1).or(authorizers.get(1)) {
        return Err(second.unsafe_to_drop(second, "it is the second of its kind, and Trunkline applies one"));
    }
    let has_users = authenticators.first().map(|plugin| authentication::translate(plugin, draft)).transpose()?;
    if let Some(plugin) = authorizers.first() {
        authorization::translate(plugin, draft)?;
        if has_users != Some(true) {
            return Err(plugin.unsafe_to_drop(plugin, "no authentication plugin has users for its rules to apply to"));
        }
    }
    let is_local = |uri: &String| ["://127.", "://localhost:", "://[::1]:"].iter().any(|host| uri.contains(host));
    if has_users.is_none() && !draft.listeners.iter().all(is_local) {
        let note = "ActiveMQ admits everybody here. Trunkline will not listen beyond loopback until you add a user \
                    (`trunkline user add NAME`), or pass --allow-anonymous; --bind 127.0.0.1 keeps it local";
        draft.remarks.push(Setting::new("security", Status::Approximated, note));
    }
    Ok(())
}

fn redelivery(plugin: &Node, draft: &mut Draft<'_>) {
    plugin.open().verdict.honour("the broker redelivers by policy");
    for name in ["fallbackToDeadLetter", "sendToDlqIfMaxRetriesExceeded"] {
        let Some(attribute) = plugin.get(name) else { continue };
        let note = "what is not redelivered is dead-lettered, unless `dead_letter = \"discard\"`".to_owned();
        attribute.verdict.follow(if attribute.flag() == Some(true) { Ok(note) } else { Err(note) });
    }
    for map in plugin.items("redeliveryPolicyMap", "redeliveryPolicyMap") {
        for policy in map.open().within("defaultEntry") {
            redelivery_policy(policy, &EVERYTHING.map(String::from), draft);
        }
        for policy in map.items("redeliveryPolicyEntries", "redeliveryPolicy") {
            redelivery_policy(policy, &named_by(policy), draft);
        }
    }
}

/// Writes every key, with ActiveMQ's defaults, so that none is taken from a wider policy.
fn redelivery_policy(policy: &Node, patterns: &[String], draft: &mut Draft<'_>) {
    if patterns.is_empty() {
        return policy.verdict.reject(nameless(policy));
    }
    let number = |name| policy.open().take(name).and_then(Attribute::number);
    let attempts = number("maximumRedeliveries").unwrap_or(6);
    let (first_ms, later_ms) =
        (number("initialRedeliveryDelay").unwrap_or(1000), number("redeliveryDelay").unwrap_or(1000));
    let grows = policy.take("useExponentialBackOff").and_then(Attribute::flag) == Some(true);
    let multiplier = policy.take("backOffMultiplier").map_or("5", Attribute::text);
    let delay_ms = if grows && first_ms > 0 || attempts == 1 { first_ms } else { later_ms }.max(1);
    let longest = number("maximumRedeliveryDelay").filter(|ms| *ms > 0).map(|ms| Value::duration(ms.max(delay_ms)));
    let count = if attempts < 0 { REDELIVERY_ATTEMPTS_MAX } else { attempts.min(REDELIVERY_ATTEMPTS_MAX) };
    let keys = [
        ("redelivery_delay_max", FOR_EVER.into()),
        ("redelivery_delay", Value::duration(delay_ms)),
        ("redelivery_delay_max", longest.unwrap_or(FOR_EVER.into())),
        ("redelivery_multiplier", if grows { multiplier.into() } else { Value::from(1) }),
        ("redelivery_attempts", count.into()),
    ];
    match keys.into_iter().try_for_each(|(key, value)| draft.set_policy(patterns, key, value).map(drop)) {
        Err(cause) => policy.verdict.reject(cause),
        Ok(()) => {
            let status =
                if count == attempts && delay_ms == first_ms { Status::Honoured } else { Status::Approximated };
            policy.verdict.give(status, format!("{count} attempts, the first after {delay_ms} ms"));
        }
    }
}

fn time_stamping(plugin: &Node, draft: &mut Draft<'_>) {
    plugin.open().verdict.approximate("the sender's timestamp is kept, so senders' clocks must be right");
    let positive =
        |name| plugin.take(name).and_then(|attribute| Some((attribute, attribute.number().filter(|ms| *ms > 0)?)));
    let (ceiling, fallback) = (positive("ttlCeiling"), positive("zeroExpirationOverride"));
    // `time_to_live_max` does both at once. With only one of them, it would expire what ActiveMQ keeps.
    match ceiling.zip(fallback) {
        Some(((ceiling, ceiling_ms), (fallback, fallback_ms))) => {
            ceiling.verdict.follow(draft.set_policy(&EVERYTHING, "time_to_live_max", Value::duration(ceiling_ms)));
            let status = if fallback_ms >= ceiling_ms { Status::Honoured } else { Status::Approximated };
            fallback.verdict.give(status, "a message with no expiry gets the ceiling");
        }
        None => ceiling.or(fallback).into_iter().for_each(|(attribute, _)| {
            attribute
                .verdict
                .reject("`time_to_live_max` would both cap expiries and give one to messages that have none");
        }),
    }
}

fn discarding(plugin: &Node, draft: &mut Draft<'_>) {
    if let Some(placeholder) = plugin.raw("dropAll").and_then(|attribute| attribute.unresolved.as_ref()) {
        return plugin.verdict.reject(no_value(placeholder));
    } else if plugin.get("dropAll").is_some_and(|all| all.flag() != Some(true)) {
        return plugin
            .verdict
            .reject("dead letters are kept; set `dead_letter = \"discard\"` for the destinations meant");
    }
    draft.policies.iter_mut().for_each(|(_, table)| table.keys.retain(|(key, _)| !key.starts_with("dead_letter")));
    let written = draft.set_policy(&EVERYTHING, "dead_letter", "discard");
    plugin.verdict.follow(written.map(|note| format!("{note}, in place of every dead-letter strategy")));
}
