//! The settings of messaging, storage and security.

use super::Kind::{
    Boolean, Choice, Destination, Destinations, Duration, Integer, Map, Number, Path, Paths, Size, Text, Texts,
};
use super::{Section, Setting, key};

const INT_MAX: i64 = i32::MAX as i64;

#[rustfmt::skip]
const GRANTS: [Setting; 3] = [
    key("read", Texts, "nobody", "who may consume, subscribe and browse"),
    key("write", Texts, "nobody", "who may send"),
    key("admin", Texts, "nobody", "who may create and remove"),
];

#[rustfmt::skip]
pub(super) const SECTIONS: &[Section] = &[
    Section { header: "", about: "These stand before the first table.", settings: &[
        key("name", Text, "`\"localhost\"`", "what other brokers, Jolokia, statistics and advisories call the broker").flag("--name"),
        key("data", Path, "`\"./trunkline-data\"`", "where messages and subscriptions are [stored](storage.md); created if missing").flag("--data"),
        key("store", Text, "none", "the URL of a [PostgreSQL database](high-availability.md#shared-database) that holds them instead").flag("--store"),
        key("memory_limit", Size, "`\"512MB\"`", "memory for queued messages, beyond which they wait on disk; at least 1MB").flag("--memory-limit"),
        key("listeners", Texts, "[the standard ports](transports.md#default-listeners)", "[URIs](transports.md) that replace all the default listeners").flag("--listen"),
        key("bind", Text, "each listener's own", "an address or host name that replaces the host of every listener").flag("--bind"),
        key("destinations", Destinations, "`[]`", "queues and topics to create at start"),
    ] },
    Section { header: "[limits]", about: "[Limits](limits.md) lists the fixed ones.", settings: &[
        key("message_size", Size, "`\"100MB\"`", "the largest body, up to 16GB. Above 250MB, it holds only for [bodies that are streamed](large-messages.md)"),
        key("connections", Integer(1, INT_MAX), "no limit", "connections on each listener; further ones are closed"),
        key("handshake_timeout", Duration, "`\"10s\"`", "the time from accepting a connection to the end of its protocol's handshake"),
    ] },
    Section { header: "[tls]", about: "The files of every [TLS listener](transports.md#tls), as PEM, DER or PKCS#12.", settings: &[
        key("certificate", Path, "none", "the broker's certificate and its chain").flag("--tls-certificate"),
        key("key", Path, "the certificate's file", "its private key").flag("--tls-key"),
        key("password", Text, "none", "opens PKCS#12 files").flag("--tls-password"),
        key("client_ca", Path, "none", "what clients' certificates are checked against").flag("--tls-client-ca"),
        key("client_ca_password", Text, "that of `password`", "opens that file"),
    ] },
    Section { header: "[websocket]", about: "See [WebSocket](transports.md#websocket).", settings: &[
        key("allowed_origins", Texts, "`[]`", "further sites whose pages may open a WebSocket, or `\"*\"` for all").flag("--allow-origin"),
    ] },
    Section { header: "[http]", about: "The [guards](api.md#guards) of the console and the API.", settings: &[
        key("allowed_hosts", Texts, "`[]`", "further names under which they are reached, such as `\"*.mq.example.com\"`").flag("--allow-host"),
        key("allowed_origins", Texts, "`[]`", "further sites whose pages may change things through the API"),
    ] },
    Section { header: "[[policy]]", about: "The behaviour of the destinations that it matches. [Policies](policies.md) explains each key.", settings: &[
        key("match", Destination, "required", "a name or a pattern"),
        key("max_messages", Integer(1, i64::MAX), "no limit", "the most messages held, unacknowledged ones included"),
        key("max_bytes", Size, "no limit for a queue, 10GB for a subscription", "the most bytes held"),
        key("when_full", Choice(&["block", "reject", "drop-oldest", "dead-letter"]), "`\"block\"`", "[what happens](policies.md#limits) to a send beyond either"),
        key("max_consumers", Integer(1, 1_000_000), "no limit", "a further consumer is refused"),
        key("max_message_size", Size, "the broker's", "a larger message is refused, or dead-lettered if `when_full` says so"),
        key("prioritized", Boolean, "`true`", "`false` delivers in order of arrival"),
        key("exclusive", Boolean, "`false`", "every consumer is exclusive"),
        key("last_value_key", Text, "none", "a message replaces the waiting one that has the same value of this property"),
        key("delivery", Choice(&["at-most-once", "at-least-once", "exactly-once"]), "`\"at-least-once\"`", "[the guarantee](policies.md#guarantees)"),
        key("duplicate_id", Text, "`\"AMQ_DUPLICATE_ID\"`", "the property that identifies a message for exactly-once delivery, or `\"JMSCorrelationID\"`"),
        key("duplicate_window", Integer(1, 10_000_000), "`100_000`", "how many of those ids are kept"),
        key("dead_letter", Choice(&["shared", "own", "discard"]), "`\"shared\"`", "where [dead letters](policies.md#dead-letters) go"),
        key("dead_letter_queue", Text, "`\"ActiveMQ.DLQ\"`", "the name of the shared queue"),
        key("dead_letter_prefix", Text, "`ActiveMQ.DLQ.Queue.` or `ActiveMQ.DLQ.Topic.`", "what the name of a destination's own queue begins with"),
        key("dead_letter_expired", Boolean, "`true`", "whether expired messages go there"),
        key("dead_letter_non_persistent", Boolean, "`false`", "whether non-persistent messages go there"),
        key("max_deliveries", Integer(0, 65_535), "`10`", "for Core consumers, the deliveries after which a rollback rejects a message; 0 is no limit"),
        key("redelivery_attempts", Integer(0, 60_000), "`0`", "how often the broker delivers a rejected message again before it is dead-lettered"),
        key("redelivery_delay", Duration, "`\"1s\"`", "the wait before the first attempt"),
        key("redelivery_multiplier", Number, "`2`", "how each further wait grows, from 1 to 1000"),
        key("redelivery_delay_max", Duration, "`\"1h\"`", "the longest wait"),
        key("recover_count", Integer(1, i64::MAX), "none", "a topic keeps so many messages for [retroactive consumers](policies.md#recovery-for-retroactive-consumers)"),
        key("recover_age", Duration, "none", "it keeps those that are younger than this"),
        key("recover_key", Text, "none", "it keeps the last for each value of this property"),
        key("journal_age", Duration, "none", "a [journal](policies.md#journals) keeps a copy of each message for this long"),
        key("journal_size", Size, "none", "a journal keeps this much"),
        key("persistent", Boolean, "the sender's", "replaces the delivery mode"),
        key("priority", Integer(0, 9), "the sender's", "replaces the priority"),
        key("time_to_live", Duration, "the sender's", "replaces the time to live; it may also be `\"never\"`"),
        key("time_to_live_max", Duration, "none", "caps the time to live, and applies where there is none"),
        key("jmsx", Boolean, "`false`", "sets the [`JMSX` properties](policies.md#overrides); a list of their names sets only those"),
        key("idle_timeout", Duration, "none", "removes a destination that has had no message, consumer or producer for this long"),
        key("subscription_timeout", Duration, "none", "removes a durable subscription that has had no consumer for this long"),
    ] },
    Section { header: "[[route]]", about: "A [route](destinations.md#routes) forwards, and may change, what is sent to a destination.", settings: &[
        key("from", Destination, "required", "a name or a pattern"),
        key("to", Destinations, "required", "where the copies go"),
        key("filter", Text, "every message", "a [selector](selectors.md) that messages must pass"),
        key("keep", Boolean, "`false`", "leaves a copy in `from` too"),
        key("rename", Map, "`{}`", "properties and their new names"),
        key("drop", Texts, "`[]`", "properties to remove"),
        key("set", Map, "`{}`", "properties to set, each to text, a number or a boolean"),
        key("body", Choice(&["json", "xml", "map"]), "unchanged", "the form that a body is [converted](conversions.md) to"),
    ] },
    Section { header: "[[virtual_topic]]", about: "Each names [virtual topics](destinations.md#virtual-topics). With none, they are `VirtualTopic.>`.", settings: &[
        key("match", Text, "required", "a topic or a pattern"),
        key("prefix", Text, "`\"Consumer.*.\"`", "what the names of its groups' queues begin with"),
    ] },
    Section { header: "[[separate_store]]", about: "Destinations with [a journal of their own](storage.md#separate-stores).", settings: &[
        key("name", Text, "required", "up to 64 letters, digits, `-` and `_`"),
        key("match", Destinations, "required", "names or patterns"),
        key("directory", Path, "`stores/NAME` in the data directory", "where its files are"),
    ] },
    Section { header: "[security]", about: "See [Security](security.md). Wherever people are listed, an item is a group, `user:NAME`, or `*` for everybody who is admitted.", settings: &[
        key("allow_anonymous", Boolean, "`false`", "admits clients without credentials. With no users, only this lets the broker listen beyond loopback").flag("--allow-anonymous"),
        key("anonymous_user", Text, "`\"anonymous\"`", "the name of those clients"),
        key("anonymous_groups", Texts, "`[\"anonymous\"]`", "their groups"),
        key("any_certificate", Boolean, "`false`", "admits a verified certificate that no user lists, named by its subject"),
        key("check_reply_to", Boolean, "`true`", "a sender needs a right on its reply-to"),
        key("users_file", Path, "`users.toml` in the data directory", "the file that `trunkline user` keeps"),
        key("operators", Texts, "the group `admins`, and every user while there are no rules", "who may do everything [through the API](security.md#operators-and-viewers)"),
        key("viewers", Texts, "`[\"viewers\"]`", "who may see names, counts, connections and metrics"),
    ] },
    Section { header: "[[security.user]]", about: "The [users file](security.md#users) has the same keys under `[[user]]`. A name may stand in only one of the two.", settings: &[
        key("name", Text, "required", "what the user logs in with; letter case counts"),
        key("password_hash", Text, "none", "as `trunkline user hash` prints it"),
        key("password", Text, "none", "in plain text, in place of the hash"),
        key("groups", Texts, "`[]`", "the groups that the user is in"),
        key("certificates", Texts, "`[]`", "the subjects of client certificates that log in as the user"),
    ] },
    Section { header: "[[security.rule]]", about: "[Rights](security.md#rights) on destinations. With no rule, every user may do everything.", settings: {
        let [read, write, admin] = GRANTS;
        &[
            key("match", Destinations, "required", "names or patterns, in which `{user}` stands for the user's name"),
            key("except", Destinations, "`[]`", "those of which the rule says nothing"),
            read, write, admin,
        ]
    } },
    Section { header: "[security.temporary]", about: "Rights on temporary destinations. Without this table, everybody may use them.", settings: &GRANTS },
    Section { header: "[[security.limit]]", about: "[Limits for each user](security.md#limits-for-each-user), over all of that user's connections.", settings: &[
        key("for", Texts, "`[\"*\"]`", "whom it holds for"),
        key("connections", Integer(0, INT_MAX), "no limit", "a further connection is refused"),
        key("messages_per_second", Integer(1, u32::MAX as i64), "no limit", "a faster sender is slowed down"),
    ] },
    Section { header: "[[security.jwt]]", about: "An issuer of [tokens](security.md#tokens). It needs at least one key.", settings: &[
        key("secret", Texts, "none", "keys for HS256, of at least 32 bytes"),
        key("secret_file", Paths, "none", "files that each hold such a key"),
        key("public_key", Paths, "none", "files in PEM with a public key or certificate: RSA for RS256, P-256 for ES256"),
        key("jwks", Paths, "none", "files with a key set. The broker fetches nothing"),
        key("issuer", Text, "any", "what `iss` must be"),
        key("audience", Text, "none", "what `aud` must hold. Without it, a token that has `aud` is refused"),
        key("user_claim", Text, "`\"sub\"`", "the claim with the user's name. A local user of that name is the same owner, but lends no groups"),
        key("groups_claim", Text, "`\"groups\"`", "the claim with a list of groups, or words with spaces between; a path such as `realm_access.roles` works"),
        key("groups", Texts, "`[]`", "further groups for all of these users"),
        key("leeway", Duration, "none", "how far clocks may differ"),
    ] },
    Section { header: "[security.audit]", about: "[The audit log](security.md#the-audit-log).", settings: &[
        key("enabled", Boolean, "`true`", "whether it is written"),
        key("file", Path, "`audit.log` in the data directory", "where it is written"),
        key("size", Size, "`\"10MB\"`", "the size at which a new file begins; at least 4KB"),
        key("keep", Integer(1, 1000), "`5`", "how many earlier files are kept"),
    ] },
];
