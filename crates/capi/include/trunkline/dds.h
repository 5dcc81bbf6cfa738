/* DDS for C11 and C++11: DCPS 1.4 and XTypes 1.3 over RTPS 2.5, with no broker.
 *
 * Every function may be called from any thread, and from a listener. What it makes comes back through its last
 * parameter. Texts are UTF-8. The library keeps no pointer that it is given, but for a listener's context.
 *
 * Later versions add functions, constants, and members at the ends of structs. So the library hands its structs out
 * by pointer, and is told the size of yours: the inline functions here do that. */

#ifndef TRUNKLINE_DDS_H
#define TRUNKLINE_DDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Results, handles and times ---- */

/* The return codes of DCPS. */
typedef int32_t tl_result;
enum {
    TL_OK = 0,
    TL_ERROR = 1,
    TL_UNSUPPORTED = 2,
    TL_BAD_PARAMETER = 3,
    TL_PRECONDITION_NOT_MET = 4,
    TL_OUT_OF_RESOURCES = 5,
    TL_NOT_ENABLED = 6,
    TL_IMMUTABLE_POLICY = 7,
    TL_INCONSISTENT_POLICY = 8,
    TL_ALREADY_DELETED = 9,
    TL_TIMEOUT = 10,
    TL_NO_DATA = 11,
    TL_ILLEGAL_OPERATION = 12 /* the handle is of the wrong kind */
};

/* Why this thread's last failed call failed. It is valid until another fails on the thread. */
const char *tl_last_error(void);
/* The library's version, such as "0.1.0". */
const char *tl_version(void);

/* Names an entity, condition, wait set, loan, QoS or profile. It is never used twice, so a stale one is refused. */
typedef uint64_t tl_handle;
/* Names an instance within one writer or reader. */
typedef uint64_t tl_instance;
/* No handle, or no instance. */
#define TL_NONE UINT64_C(0)

/* Names an entity throughout the domain. */
typedef struct tl_guid {
    uint8_t bytes[16];
} tl_guid;

/* Nanoseconds; for a time, since 1970. */
typedef int64_t tl_duration;
typedef int64_t tl_time;
#define TL_INFINITE INT64_MAX
#define TL_NOW INT64_MIN
#define TL_MILLISECONDS(count) (INT64_C(1000000) * (count))
#define TL_SECONDS(count) (INT64_C(1000000000) * (count))

/* Deletes anything, with all that was made from it. A topic that is still in use is refused.
 * Calls that wait on it end with TL_ALREADY_DELETED, and its listener has returned. */
tl_result tl_delete(tl_handle handle);
/* What it was made from, or TL_NONE. */
tl_result tl_get_parent(tl_handle handle, tl_handle *parent);
/* Frees a text that the library gave you to keep. */
void tl_free_text(char *text);

/* ---- Types: `trunkline idl c` generates them ---- */

/* A UTF-16 code unit. */
#ifdef __cplusplus
typedef char16_t tl_wchar;
#else
typedef uint_least16_t tl_wchar;
#endif

/* The bits of an IEEE 754 binary128 number. */
typedef struct tl_long_double {
    uint64_t low, high;
} tl_long_double;
tl_long_double tl_long_double_from(double value);
double tl_long_double_to(tl_long_double value);

typedef struct tl_type {
    uint32_t mapping_version;
    uint64_t digest;
    size_t size;            /* of its struct */
    const char *name;       /* with its modules */
    const char *const *idl; /* in pieces, of which the last is empty */
} tl_type;

/* Fills in a type's defaults. Like tl_take_next and the others that fill in a value, it overwrites and frees nothing,
 * and takes the strings, buffers and optional members from malloc. */
tl_result tl_value_init(const tl_type *type, void *value);
/* Frees the parts of such a value, and zeroes it. */
tl_result tl_value_free(const tl_type *type, void *value);
tl_result tl_value_copy(const tl_type *type, const void *from, void *to);
tl_result tl_value_from_json(const tl_type *type, const char *json, void *value);
/* Free the text with tl_free_text. */
tl_result tl_value_to_json(const tl_type *type, const void *value, char **json);

/* ---- Quality of service ---- */

/* A QoS holds only the settings that you give it. An entity takes those that apply to it and its defaults for the
 * rest, so one QoS can serve a topic, a writer and a reader. TL_NONE will do for an empty one. */
typedef int32_t tl_setting;
enum {
    /* Numbers: a kind from below, a count, a duration, or 0 and 1. A limit may be TL_UNLIMITED. */
    TL_QOS_RELIABILITY = 1,
    TL_QOS_MAX_BLOCKING_TIME = 2,
    TL_QOS_DURABILITY = 3,
    TL_QOS_KEPT_FOR_LATER = 4,
    TL_QOS_HISTORY = 5,
    TL_QOS_HISTORY_DEPTH = 6,
    TL_QOS_MAX_SAMPLES = 7,
    TL_QOS_MAX_INSTANCES = 8,
    TL_QOS_MAX_SAMPLES_PER_INSTANCE = 9,
    TL_QOS_SERVICE_CLEANUP_DELAY = 10,
    TL_QOS_SERVICE_HISTORY = 11,
    TL_QOS_SERVICE_HISTORY_DEPTH = 12,
    TL_QOS_SERVICE_MAX_SAMPLES = 13,
    TL_QOS_SERVICE_MAX_INSTANCES = 14,
    TL_QOS_SERVICE_MAX_SAMPLES_PER_INSTANCE = 15,
    TL_QOS_DEADLINE = 16,
    TL_QOS_LATENCY_BUDGET = 17,
    TL_QOS_LIVELINESS = 18,
    TL_QOS_LIVELINESS_LEASE = 19,
    TL_QOS_OWNERSHIP = 20,
    TL_QOS_OWNERSHIP_STRENGTH = 21,
    TL_QOS_DESTINATION_ORDER = 22,
    TL_QOS_LIFESPAN = 23,
    TL_QOS_TRANSPORT_PRIORITY = 24,
    TL_QOS_TIME_BASED_FILTER = 25,
    TL_QOS_ACCESS_SCOPE = 26,
    TL_QOS_COHERENT_ACCESS = 27,
    TL_QOS_ORDERED_ACCESS = 28,
    TL_QOS_AUTOENABLE = 29,
    TL_QOS_AUTODISPOSE = 30,
    TL_QOS_AUTOPURGE_NO_WRITERS_DELAY = 31,
    TL_QOS_AUTOPURGE_DISPOSED_DELAY = 32,
    TL_QOS_DATA_REPRESENTATION = 33,
    TL_QOS_ALLOW_TYPE_COERCION = 34,
    TL_QOS_IGNORE_SEQUENCE_BOUNDS = 35,
    TL_QOS_IGNORE_STRING_BOUNDS = 36,
    TL_QOS_IGNORE_MEMBER_NAMES = 37,
    TL_QOS_PREVENT_TYPE_WIDENING = 38,
    TL_QOS_FORCE_TYPE_VALIDATION = 39,
    TL_QOS_IGNORE_LOCAL = 40,
    /* Bytes. */
    TL_QOS_USER_DATA = 100,
    TL_QOS_TOPIC_DATA = 101,
    TL_QOS_GROUP_DATA = 102,
    /* Texts. */
    TL_QOS_PARTITIONS = 200,
    /* For tl_create_participant alone: numbers, and then texts. */
    TL_QOS_MULTICAST = 300,
    TL_QOS_PARTICIPANT_LEASE = 301,
    TL_QOS_DATAGRAM_BYTES_MAX = 302,
    TL_QOS_START_DISABLED = 303,
    TL_QOS_UDP = 304,
    TL_QOS_IPV6 = 305,
    TL_QOS_SHARED_MEMORY = 306,
    TL_QOS_POLLING = 307,
    TL_QOS_INTERFACES = 400,
    TL_QOS_PEERS = 401,
    TL_QOS_PARTICIPANT_NAME = 402,
    TL_QOS_DOMAIN_TAG = 403,
    TL_QOS_LISTEN = 404,   /* tcp://ADDRESS:PORT or tls://ADDRESS:PORT */
    TL_QOS_TLS_FILES = 405 /* three PEM files: the certificate, its key, and the authorities */
};

/* No two kinds have one number, so that one given for the wrong setting is refused. */
enum {
    TL_UNLIMITED = -1,
    TL_BEST_EFFORT = 0x100, TL_RELIABLE = 0x101,
    TL_VOLATILE = 0x200, TL_TRANSIENT_LOCAL = 0x201, TL_TRANSIENT = 0x202, TL_PERSISTENT = 0x203,
    TL_KEEP_LAST = 0x300, TL_KEEP_ALL = 0x301,
    TL_AUTOMATIC = 0x400, TL_MANUAL_BY_PARTICIPANT = 0x401, TL_MANUAL_BY_TOPIC = 0x402,
    TL_SHARED = 0x500, TL_EXCLUSIVE = 0x501,
    TL_BY_RECEPTION_TIMESTAMP = 0x600, TL_BY_SOURCE_TIMESTAMP = 0x601,
    TL_INSTANCE_SCOPE = 0x700, TL_TOPIC_SCOPE = 0x701, TL_GROUP_SCOPE = 0x702,
    TL_XCDR_AUTO = 0x800, TL_XCDR1 = 0x801, TL_XCDR2 = 0x802, TL_XCDR1_THEN_2 = 0x803, TL_XCDR2_THEN_1 = 0x804
};

/* The kinds of entity. */
typedef int32_t tl_kind;
enum { TL_PARTICIPANT = 1, TL_TOPIC = 2, TL_PUBLISHER = 3, TL_SUBSCRIBER = 4, TL_WRITER = 5, TL_READER = 6 };

tl_result tl_create_qos(tl_handle *qos);
tl_result tl_qos_set(tl_handle qos, tl_setting setting, int64_t value);
tl_result tl_qos_set_bytes(tl_handle qos, tl_setting setting, const void *bytes, size_t size);
tl_result tl_qos_set_texts(tl_handle qos, tl_setting setting, const char *const *texts, size_t count);
/* These give TL_NO_DATA for a setting that the QoS does not hold, or past the last text. */
tl_result tl_qos_get(tl_handle qos, tl_setting setting, int64_t *value);
/* Copies at most `capacity` bytes, and tells how many there are. */
tl_result tl_qos_get_bytes(tl_handle qos, tl_setting setting, void *bytes, size_t capacity, size_t *size);
/* Free the text with tl_free_text. */
tl_result tl_qos_get_text(tl_handle qos, tl_setting setting, size_t index, char **text);

/* Puts all of an entity's policies in `qos`, in place of what it held. */
tl_result tl_get_qos(tl_handle entity, tl_handle qos);
/* Changes the policies that `qos` holds. */
tl_result tl_set_qos(tl_handle entity, tl_handle qos);
/* The same for the defaults of a participant's topics, publishers or subscribers, or of a group's endpoints. */
tl_result tl_get_default_qos(tl_handle parent, tl_kind kind, tl_handle qos);
tl_result tl_set_default_qos(tl_handle parent, tl_kind kind, tl_handle qos);

/* Reads DDS-XML files. An error gives the file, line, column and cause. */
tl_result tl_load_profiles(const char *const *paths, size_t count, tl_handle *profiles);
/* What the files state to no effect, or TL_NO_DATA past the last. Free the text with tl_free_text. */
tl_result tl_get_profile_warning(tl_handle profiles, size_t index, char **text);
/* Adds to `qos` what the profile "Library::Profile", or the default one if NULL, states for such an entity.
 * A writer or reader gets its group's policies too. `topic` is for topic filters, and may be NULL. */
tl_result tl_qos_from_profile(tl_handle profiles, const char *name, tl_kind kind, const char *topic, tl_handle qos);

/* ---- Entities ---- */

tl_result tl_create_participant(uint32_t domain, tl_handle qos, tl_handle *participant);
tl_result tl_create_topic(tl_handle participant, const tl_type *type, const char *name, tl_handle qos, tl_handle *topic);
/* The same, announcing another name for the type. */
tl_result tl_create_topic_as(tl_handle participant, const tl_type *type, const char *type_name, const char *name,
                             tl_handle qos, tl_handle *topic);
/* Waits until a peer tells the topic's type. Use its values through tl_get_type and JSON. */
tl_result tl_find_topic(tl_handle participant, const char *name, tl_duration timeout, tl_handle *topic);
/* For readers that want only the samples for which an expression such as "speed > %0" holds. */
tl_result tl_create_filtered_topic(tl_handle topic, const char *name, const char *expression,
                                   const char *const *parameters, size_t count, tl_handle *filtered);
/* For readers of a join such as "SELECT * FROM a NATURAL JOIN b WHERE x > %0", over topics that the participant has.
 * If `type` is NULL, it is made of what is selected. A reader that is given no QoS reads with each topic's. */
tl_result tl_create_multi_topic(tl_handle participant, const tl_type *type, const char *name, const char *query,
                                const char *const *parameters, size_t count, tl_handle *joined);
/* Of a filtered topic, a multi-topic or a query condition. */
tl_result tl_set_parameters(tl_handle filter, const char *const *parameters, size_t count);
tl_result tl_create_publisher(tl_handle participant, tl_handle qos, tl_handle *publisher);
tl_result tl_create_subscriber(tl_handle participant, tl_handle qos, tl_handle *subscriber);
/* If `parent` is a participant, the endpoint gets a group of its own. `qos` and the endpoint's handle serve that too.
 * Its defaults are its group's, if those were set, or else its topic's policies. */
tl_result tl_create_writer(tl_handle parent, tl_handle topic, tl_handle qos, tl_handle *writer);
tl_result tl_create_reader(tl_handle parent, tl_handle topic, tl_handle qos, tl_handle *reader);

tl_result tl_enable(tl_handle entity);
tl_result tl_get_guid(tl_handle entity, tl_guid *guid);
/* Of a writer, reader or filtered topic. */
tl_result tl_get_topic(tl_handle handle, tl_handle *topic);
/* Of a topic, writer or reader. The type is valid until the process ends; free the name with tl_free_text. */
tl_result tl_get_type(tl_handle handle, const tl_type **type);
tl_result tl_get_topic_name(tl_handle handle, char **name);
/* Of a participant or a writer. */
tl_result tl_assert_liveliness(tl_handle entity);

/* ---- Writing ---- */

typedef int32_t tl_action;
enum { TL_WRITE = 0, TL_DISPOSE = 1, TL_UNREGISTER = 2 };

/* `value` is a struct of the topic's type. A NULL string is an empty one, unless it is optional. */
tl_result tl_write(tl_handle writer, const void *value);
/* Wherever there is a `key`, only its key members are looked at. */
tl_result tl_dispose(tl_handle writer, const void *key);
tl_result tl_unregister_instance(tl_handle writer, const void *key);
/* Any of the three, with a source timestamp or TL_NOW. */
tl_result tl_write_at(tl_handle writer, tl_action action, const void *value, tl_time timestamp);
/* Disposes of or unregisters an instance by its handle. */
tl_result tl_end_instance(tl_handle writer, tl_action action, tl_instance instance, tl_time timestamp);
tl_result tl_register_instance(tl_handle writer, const void *key, tl_instance *instance);
/* Of a writer or a reader. The first gives TL_NO_DATA for an unknown key; after the second, call tl_value_free. */
tl_result tl_lookup_instance(tl_handle endpoint, const void *key, tl_instance *instance);
tl_result tl_get_key_value(tl_handle endpoint, tl_instance instance, void *value);
/* Lends a struct without pointers to fill in. It holds zeroes or an earlier sample, so set every member. Readers that
 * shared memory reaches see those very bytes. Writing it ends the loan, whatever the result, and so does tl_delete. */
tl_result tl_borrow_sample(tl_handle writer, void **value, tl_handle *sample);
tl_result tl_write_borrowed(tl_handle sample, tl_time timestamp);
/* Sends at once what is held to be sent with more. */
tl_result tl_flush(tl_handle writer);
/* Of a writer or a publisher. */
tl_result tl_wait_for_acknowledgments(tl_handle entity, tl_duration timeout);

/* Of a group, or of an endpoint for its group. They nest. */
tl_result tl_begin_coherent_changes(tl_handle publisher);
tl_result tl_end_coherent_changes(tl_handle publisher);
tl_result tl_suspend_publications(tl_handle publisher);
tl_result tl_resume_publications(tl_handle publisher);
tl_result tl_begin_access(tl_handle subscriber);
tl_result tl_end_access(tl_handle subscriber);

/* ---- Reading ---- */

enum {
    TL_READ = 0x01, TL_NOT_READ = 0x02,
    TL_NEW = 0x04, TL_NOT_NEW = 0x08,
    TL_ALIVE = 0x10, TL_DISPOSED = 0x20, TL_NO_WRITERS = 0x40
};
enum { TL_NEXT_INSTANCE = 0x1, TL_IN_ARRIVAL_ORDER = 0x2 };

/* Which samples. All zeroes, or a NULL pointer, is every sample. */
typedef struct tl_selection {
    uint32_t states;      /* of sample, view and instance; where none of a kind is named, any will do */
    uint32_t flags;       /* with TL_NEXT_INSTANCE, the first instance after `instance` that has any */
    uint64_t max_samples;
    tl_instance instance;
    tl_handle condition;  /* a read or query condition of the reader, in place of `states` */
} tl_selection;

typedef struct tl_sample {
    const void *data;     /* a struct of the topic's type; without `valid_data`, only its key counts */
    bool valid_data;
    uint32_t change;      /* what this sample says: TL_ALIVE, TL_DISPOSED or TL_NO_WRITERS */
    uint32_t sample_state, view_state, instance_state;
    uint32_t disposed_generation_count, no_writers_generation_count;
    uint32_t sample_rank, generation_rank, absolute_generation_rank;
    tl_instance instance;
    tl_guid writer;
    int64_t sequence;
    tl_time source_timestamp, reception_timestamp;
} tl_sample;

/* Samples in the library's memory, valid until tl_return_loan or until their reader is deleted. It never grows. */
typedef struct tl_loan {
    tl_handle handle;
    size_t count;
    const tl_sample *const *samples;
} tl_loan;

tl_result tl_select(tl_handle reader, bool take, const tl_selection *selection, size_t selection_size, tl_loan *loan);
tl_result tl_select_next(tl_handle reader, bool take, void *value, tl_sample *sample, size_t sample_size);

/* With no such samples they give TL_NO_DATA and an empty loan. */
static inline tl_result tl_take(tl_handle reader, const tl_selection *selection, tl_loan *loan) {
    return tl_select(reader, true, selection, sizeof(tl_selection), loan);
}
static inline tl_result tl_read(tl_handle reader, const tl_selection *selection, tl_loan *loan) {
    return tl_select(reader, false, selection, sizeof(tl_selection), loan);
}
/* Leaves it empty. An empty one may be returned. */
tl_result tl_return_loan(tl_loan *loan);

/* Copies the oldest unread sample into `value`, for you to free with tl_value_free. `sample` may be NULL. */
static inline tl_result tl_take_next(tl_handle reader, void *value, tl_sample *sample) {
    return tl_select_next(reader, true, value, sample, sizeof(tl_sample));
}
static inline tl_result tl_read_next(tl_handle reader, void *value, tl_sample *sample) {
    return tl_select_next(reader, false, value, sample, sizeof(tl_sample));
}

/* Waits until the reader has a sample in these states. */
tl_result tl_wait_for_samples(tl_handle reader, uint32_t states, tl_duration timeout);
tl_result tl_wait_for_historical_data(tl_handle reader, tl_duration timeout);
/* The readers that have such samples; under ordered group access, an entry for each sample in the order of writing.
 * Here and below, at most `capacity` items are copied, and `count` tells how many there are. */
tl_result tl_get_readers(tl_handle subscriber, uint32_t states, tl_handle *readers, size_t capacity, size_t *count);
/* Calls the listeners of the readers that have new samples. */
tl_result tl_notify_readers(tl_handle subscriber);

/* ---- Statuses and listeners ---- */

enum {
    TL_INCONSISTENT_TOPIC = 0x0001,
    TL_OFFERED_DEADLINE_MISSED = 0x0002,
    TL_REQUESTED_DEADLINE_MISSED = 0x0004,
    TL_OFFERED_INCOMPATIBLE_QOS = 0x0020,
    TL_REQUESTED_INCOMPATIBLE_QOS = 0x0040,
    TL_SAMPLE_LOST = 0x0080,
    TL_SAMPLE_REJECTED = 0x0100,
    TL_DATA_ON_READERS = 0x0200,
    TL_DATA_AVAILABLE = 0x0400,
    TL_LIVELINESS_LOST = 0x0800,
    TL_LIVELINESS_CHANGED = 0x1000,
    TL_PUBLICATION_MATCHED = 0x2000,
    TL_SUBSCRIPTION_MATCHED = 0x4000,
    TL_ALL_STATUSES = 0x7fe7
};
enum { TL_REJECTED_BY_INSTANCES = 1, TL_REJECTED_BY_SAMPLES = 2, TL_REJECTED_BY_SAMPLES_PER_INSTANCE = 3 };
/* The policies in which a writer and a reader can be incompatible. */
enum {
    TL_POLICY_DURABILITY = 2, TL_POLICY_PRESENTATION = 3, TL_POLICY_DEADLINE = 4, TL_POLICY_LATENCY_BUDGET = 5,
    TL_POLICY_OWNERSHIP = 6, TL_POLICY_LIVELINESS = 8, TL_POLICY_RELIABILITY = 11, TL_POLICY_DESTINATION_ORDER = 12,
    TL_POLICY_DATA_REPRESENTATION = 23, TL_POLICY_TYPE_CONSISTENCY = 24
};

/* Any status. What its kind lacks is zero, and each change counts from when it was last taken. */
typedef struct tl_status {
    uint32_t kind;
    uint32_t last_reason;                     /* of a rejection */
    uint32_t last_policy;
    int64_t total_count, total_count_change;
    int64_t current_count, current_count_change; /* matches, or writers that are alive */
    int64_t not_alive_count, not_alive_count_change;
    tl_instance last_instance;
    tl_guid last_peer;
    int64_t policy_counts[32];                /* by TL_POLICY_... */
} tl_status;

tl_result tl_take_status_sized(tl_handle entity, uint32_t kind, tl_status *status, size_t status_size);
static inline tl_result tl_take_status(tl_handle entity, uint32_t kind, tl_status *status) {
    return tl_take_status_sized(entity, kind, status, sizeof(tl_status));
}
/* The statuses that have changed since they were taken. */
tl_result tl_get_status_changes(tl_handle entity, uint32_t *statuses);

/* `entity` is the one listened to, or one made from it that does not listen for the status itself.
 * A participant's listeners run one at a time on its threads. One must not wait for a sample or an acknowledgement,
 * and must let no exception or longjmp out. */
typedef void (*tl_listener)(tl_handle entity, const tl_status *status, void *context);
/* NULL removes it. On return the old one is not running, unless it made this call, and is never called again. */
tl_result tl_set_listener(tl_handle entity, uint32_t statuses, tl_listener listener, void *context);

/* Hears the warnings that no call can return, such as why a peer's certificate is refused. Any thread may call it, one
 * at a time. It must be quick, and must not use the library. */
typedef void (*tl_logger)(const char *text, void *context);
/* There is one for the process, and none at first. NULL removes it. On return the old one is not running. */
tl_result tl_set_logger(tl_logger logger, void *context);

/* ---- Conditions and wait sets ---- */

tl_result tl_create_guard_condition(tl_handle *condition);
tl_result tl_set_guard(tl_handle condition, bool is_set);
tl_result tl_create_status_condition(tl_handle entity, uint32_t statuses, tl_handle *condition);
tl_result tl_set_enabled_statuses(tl_handle condition, uint32_t statuses);
tl_result tl_create_read_condition(tl_handle reader, uint32_t states, tl_handle *condition);
/* A query is such as "speed > %0 ORDER BY speed". */
tl_result tl_create_query_condition(tl_handle reader, uint32_t states, const char *query,
                                    const char *const *parameters, size_t count, tl_handle *condition);
tl_result tl_is_triggered(tl_handle condition, bool *is_triggered);

tl_result tl_create_wait_set(tl_handle *wait_set);
/* A condition that is deleted leaves its wait sets. */
tl_result tl_attach(tl_handle wait_set, tl_handle condition);
tl_result tl_detach(tl_handle wait_set, tl_handle condition);
/* Waits until some of its conditions hold. `count` may be NULL. */
tl_result tl_wait(tl_handle wait_set, tl_duration timeout, tl_handle *triggered, size_t capacity, size_t *count);

/* ---- Discovery ---- */

/* The `data` of a built-in topic's sample. */
typedef struct tl_discovered {
    tl_guid guid, participant; /* zero for a topic */
    const char *name;          /* a participant's own, or else the topic's */
    const char *type_name;
    const uint8_t *user_data;  /* for a topic, its topic data */
    size_t user_data_size;
} tl_discovered;

/* Judges each other TL_PARTICIPANT, TL_WRITER and TL_READER before any sample flows. The participant stands still
 * during the call, which must be quick and must not use it. It may be called until the participant is deleted
 * and every call on its entities has returned. */
typedef bool (*tl_judge)(tl_kind kind, const tl_discovered *other, void *context);
tl_result tl_create_guarded_participant(uint32_t domain, tl_handle qos, tl_judge admits, void *context,
                                        tl_handle *participant);

/* Reads, on loan, of the others' TL_PARTICIPANT, TL_TOPIC, TL_WRITER or TL_READER entities as they come and go. */
tl_result tl_create_builtin_reader(tl_handle participant, tl_kind kind, tl_handle *reader);
/* Puts in `qos` the policies that a participant, writer or reader of the domain announces. */
tl_result tl_get_discovered_qos(tl_handle participant, const tl_guid *guid, tl_handle qos);
/* The readers of a writer, or the writers of a reader. */
tl_result tl_get_matched(tl_handle endpoint, tl_guid *guids, size_t capacity, size_t *count);
tl_result tl_wait_for_matches(tl_handle endpoint, size_t count, tl_duration timeout);
/* Acts from now on as if another participant, one of its endpoints, or a topic's did not exist. */
tl_result tl_ignore(tl_handle participant, const tl_guid *guid);
tl_result tl_ignore_topic(tl_handle participant, const char *name);

#ifdef __cplusplus
}
#endif

#endif
