//! All the SQL. In a statement that changes the log, `$1` is the sender's epoch, and no row comes back if that is over.

/// Of the tables, and of the bytes in them.
pub const FORMAT_VERSION: u32 = 1;

pub const SET_UP_SESSION: &str = "
    SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false);
    SET default_transaction_isolation = 'read committed';
    SET statement_timeout = 0";

pub const FIND_TABLES: &str = "SELECT to_regclass('trunkline_log') IS NOT NULL, current_schema() IS NOT NULL";

/// Keeps two nodes from creating the tables at once. The number is "TRNKLINE".
pub const LOCK_CREATION: &str = "SELECT pg_advisory_xact_lock(6076004932585606725);";

/// The lease has a row of its own, so that renewing it never waits for a write. Compression would cost more than it saves.
pub const CREATE_TABLES: &str = "
    CREATE TABLE IF NOT EXISTS trunkline_log (
        only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
        format integer NOT NULL,
        epoch bigint NOT NULL DEFAULT 0,
        checkpoint bigint,
        checkpoint_parts integer NOT NULL DEFAULT 0,
        replay_from bigint NOT NULL DEFAULT 1,
        term bigint NOT NULL DEFAULT 0,
        voted_for bigint);
    CREATE TABLE IF NOT EXISTS trunkline_lease (
        only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
        epoch bigint NOT NULL DEFAULT 0,
        renewals bigint NOT NULL DEFAULT 0,
        duration_ms bigint NOT NULL DEFAULT 0,
        holder text,
        backend integer);
    CREATE TABLE IF NOT EXISTS trunkline_batches (
        last_index bigint PRIMARY KEY,
        first_index bigint NOT NULL,
        record_count integer NOT NULL,
        checksum integer NOT NULL,
        records bytea NOT NULL);
    CREATE TABLE IF NOT EXISTS trunkline_checkpoints (
        checkpoint bigint,
        part integer,
        checksum integer NOT NULL,
        state bytea NOT NULL,
        PRIMARY KEY (checkpoint, part));
    ALTER TABLE trunkline_batches ALTER records SET STORAGE EXTERNAL;
    ALTER TABLE trunkline_checkpoints ALTER state SET STORAGE EXTERNAL;
    INSERT INTO trunkline_log (format) VALUES (1) ON CONFLICT DO NOTHING;
    INSERT INTO trunkline_lease DEFAULT VALUES ON CONFLICT DO NOTHING";

pub const READ_FORMAT: &str = "SELECT format FROM trunkline_log";

/// The last column tells that the holder had the name `$1`, and that its connection has gone.
pub const READ_LEASE: &str = "
    SELECT epoch, renewals, duration_ms, holder,
        CASE WHEN holder = $1 THEN NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = backend) ELSE false END
    FROM trunkline_lease";

/// It waits for the writes of the old epoch that are under way, and none can start after it.
pub const TAKE_LEASE: &str = "
    WITH taken AS (
        UPDATE trunkline_lease
        SET epoch = epoch + 1, renewals = 0, duration_ms = $3, holder = $4, backend = pg_backend_pid()
        WHERE epoch = $1 AND renewals = $2 RETURNING epoch)
    UPDATE trunkline_log SET epoch = taken.epoch FROM taken
    RETURNING taken.epoch, checkpoint, checkpoint_parts, replay_from, term, voted_for";

/// It does not wait for the disk: a slow sync is no reason to change nodes, and a renewal that is lost does no harm.
pub const RENEW_LEASE: &str = "
    UPDATE trunkline_lease SET renewals = renewals + 1, backend = pg_backend_pid()
    WHERE epoch = $1 AND holder IS NOT NULL RETURNING set_config('synchronous_commit', 'off', true)";

pub const RELEASE_LEASE: &str = "UPDATE trunkline_lease SET holder = NULL WHERE epoch = $1";

pub const READ_LAST_INDEX: &str =
    "SELECT greatest(replay_from - 1, (SELECT max(last_index) FROM trunkline_batches)) FROM trunkline_log";

pub const MEASURE_BATCHES: &str = "
    SELECT coalesce(sum(octet_length(records)), 0)::bigint FROM trunkline_batches WHERE last_index BETWEEN $1 AND $2";

/// From the batch that has the index `$1` on, until `$2` bytes are reached.
pub const READ_BATCHES: &str = "
    SELECT first_index, last_index, checksum, records FROM (
        SELECT *, sum(octet_length(records)) OVER (ORDER BY last_index) - octet_length(records) AS bytes_before
        FROM (SELECT * FROM trunkline_batches WHERE last_index >= $1 ORDER BY last_index LIMIT 128) AS next
    ) AS counted WHERE bytes_before < $2::bigint ORDER BY last_index";

pub const LIST_BATCHES: &str = "
    SELECT first_index, last_index, record_count FROM trunkline_batches
    WHERE last_index >= $1 ORDER BY last_index LIMIT 1024";

pub const READ_CHECKPOINT_PART: &str =
    "SELECT checksum, state FROM trunkline_checkpoints WHERE checkpoint = $1 AND part = $2";

/// Joins changes, which each must depend on `fence`, into one statement.
macro_rules! fenced {
    ($changes:literal) => {
        concat!(
            "WITH fence AS (SELECT FROM trunkline_log WHERE epoch = $1 FOR SHARE), ",
            $changes,
            " SELECT true FROM fence"
        )
    };
}

pub const ADD_BATCHES: &str = fenced!(
    "added AS (
        INSERT INTO trunkline_batches (last_index, first_index, record_count, checksum, records)
        SELECT batch.* FROM fence, unnest($2::bigint[], $3::bigint[], $4::integer[], $5::integer[], $6::bytea[]) AS batch
        ON CONFLICT DO NOTHING)"
);

pub const THIN_BATCH: &str = fenced!(
    "thinned AS (
        UPDATE trunkline_batches SET record_count = $3, checksum = $4, records = $5 FROM fence WHERE last_index = $2)"
);

pub const DELETE_BATCHES: &str =
    fenced!("deleted AS (DELETE FROM trunkline_batches USING fence WHERE last_index = ANY($2))");

/// Removes what reaches past the index `$2`, and puts back the start of the batch that was cut, if there is one.
pub const CUT_BATCHES: &str = fenced!(
    "deleted AS (DELETE FROM trunkline_batches USING fence WHERE last_index > $2),
    kept AS (
        INSERT INTO trunkline_batches (last_index, first_index, record_count, checksum, records)
        SELECT $2, $3::bigint, $4::integer, $5::integer, $6::bytea FROM fence WHERE $4::integer > 0
        ON CONFLICT DO NOTHING)"
);

pub const ADD_CHECKPOINT_PART: &str = fenced!(
    "added AS (
        INSERT INTO trunkline_checkpoints (checkpoint, part, checksum, state)
        SELECT $2::bigint, $3::integer, $4::integer, $5::bytea FROM fence ON CONFLICT DO NOTHING)"
);

/// A late copy of an earlier one changes nothing, since checkpoints' numbers rise.
pub const FINISH_CHECKPOINT: &str = "
    UPDATE trunkline_log SET checkpoint = $2, checkpoint_parts = $3, replay_from = $4
    WHERE epoch = $1 AND coalesce(checkpoint, 0) <= $2 RETURNING true";

pub const DELETE_CHECKPOINTS: &str =
    fenced!("deleted AS (DELETE FROM trunkline_checkpoints USING fence WHERE checkpoint < $2)");

pub const SAVE_VOTE: &str = "UPDATE trunkline_log SET term = $2, voted_for = $3 WHERE epoch = $1 RETURNING true";
