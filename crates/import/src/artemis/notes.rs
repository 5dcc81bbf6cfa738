//! What to say of Artemis's settings that have no translation, by their names. A `*` stands for any ending.

use crate::Status;

pub const NOTES: &[(&str, Status, &str)] = &[
    (
        "journal-retention-directory",
        Status::Unsupported,
        "a policy's `journal_age` and `journal_size` keep copies of a destination's messages, to be replayed",
    ),
    (
        "journal-* paging-directory bindings-directory large-messages-directory node-manager-lock-directory file-store \
         purge-page-folders page-max-concurrent-io page-sync-timeout read-whole-page log-journal-write-rate \
         max-redelivery-records persist-delivery-count-before-delivery",
        Status::Approximated,
        "Trunkline has its own store in its data directory, and syncs before it confirms; `trunkline drain` moves \
         the messages",
    ),
    (
        "page-size-bytes page-max-cache-size max-read-page-* prefetch-page-* global-max-* initial-queue-buffer-size",
        Status::Approximated,
        "a backlog moves to disk under the broker's one `memory_limit`",
    ),
    (
        "max-disk-usage min-disk-free disk-scan-period disk-full-policy",
        Status::Unsupported,
        "Trunkline uses its disk until that is full, and then refuses sends; `max_bytes` bounds a destination",
    ),
    (
        "jmx-* message-counter-* metrics* enable-metrics management-browse-* management-message-attribute-*",
        Status::Approximated,
        "there is no JMX; the management port serves a console, an API and metrics",
    ),
    (
        "management-address management-notification-address management-message-rbac management-rbac-prefix",
        Status::Unsupported,
        "the broker is managed over HTTP, by the roles that have `manage`; events are published as advisories",
    ),
    (
        "critical-analyzer* thread-pool-max-size scheduled-thread-pool-max-size message-expiry-* memory-* \
         address-queue-scan-period async-connection-execution-enabled connection-ttl-check-interval \
         graceful-shutdown-* transaction-timeout-scan-period server-dump-interval authentication-cache-size \
         authorization-cache-size security-invalidation-interval mqtt-session-scan-interval resolve-protocols",
        Status::Approximated,
        "it tunes Artemis's workings; Trunkline does this work in its own way",
    ),
    (
        "retry-interval* max-retry-interval reconnect-attempts* initial-connect-attempts check-period connection-ttl \
         confirmation-window-size producer-window-size min-large-message-size call-timeout call-failover-timeout \
         notification-* use-duplicate-detection failover-on-server-shutdown concurrency ha redistribution-delay \
         forward-when-no-consumers",
        Status::Approximated,
        "links and bridges confirm each message, follow consumers at once, and reconnect for ever, in their own way",
    ),
    ("configuration-file-refresh-period", Status::Approximated, "the file is read again on SIGHUP"),
    ("mask-password password-codec", Status::Unsupported, "a masked password is not read; give it in plain text"),
    (
        "broadcast-group* discovery-group*",
        Status::Unsupported,
        "nothing is announced in Artemis's format; clients with a udp:// URL need the brokers' addresses",
    ),
    (
        "federations broker-connections cluster-connection-uri grouping-handler connection-routers",
        Status::Unsupported,
        "Trunkline links to other brokers with [[network]] and [[bridge_queue]], and replicates with `cluster.nodes`",
    ),
    (
        "network-check-*",
        Status::Unsupported,
        "a node knows that it is cut off by its lease, or by its cluster's majority",
    ),
    (
        "slow-consumer-*",
        Status::Unsupported,
        "a slow consumer is never closed; an advisory names it, and its backlog waits on disk",
    ),
];
