/* usage: dcps DOMAIN CASE [FILE...]. Each case has two participants, with a reliable topic that keeps all. */

#include <stdatomic.h>
#include <threads.h>

#include "check.h"
#include "names.h"
#include "reading.h"

static uint32_t domain;
static char **files;
static tl_handle here, there, topic_here, topic_there, writer, reader, qos;

/* Empties `qos`, and gives it pairs of a setting and a value. */
#define WITH(...) with((int64_t[]){__VA_ARGS__, 0})
static tl_handle with(const int64_t *pairs) {
    tl_delete(qos);
    OK(tl_create_qos(&qos));
    for (; *pairs; pairs += 2) OK(tl_qos_set(qos, (tl_setting)pairs[0], pairs[1]));
    return qos;
}

static int64_t number(tl_setting setting) {
    int64_t value;
    OK(tl_qos_get(qos, setting, &value));
    return value;
}

static void pair(tl_handle writer_qos, tl_handle reader_qos) {
    OK(tl_create_writer(here, topic_here, writer_qos, &writer));
    OK(tl_create_reader(there, topic_there, reader_qos, &reader));
    OK(tl_wait_for_matches(writer, 1, PATIENCE));
}

static void send(int32_t sensor, int32_t value) {
    OK(tl_write(writer, &(interop_Reading){sensor, value, "text"}));
    OK(tl_wait_for_acknowledgments(writer, PATIENCE));
}

/* The values of the samples, as the digits of one number. */
static int digits(bool take, tl_selection selection) {
    tl_loan loan;
    int all = 0;
    tl_result result = (take ? tl_take : tl_read)(reader, &selection, &loan);
    CHECK(result == (loan.count ? TL_OK : TL_NO_DATA));
    for (size_t i = 0; i < loan.count; i++) all = 10 * all + ((const interop_Reading *)loan.samples[i]->data)->value;
    OK(tl_return_loan(&loan));
    return all;
}

static tl_status awaited(tl_handle entity, uint32_t kind) {
    tl_handle wait_set, condition, triggered;
    tl_status status;
    size_t count;
    OK(tl_create_wait_set(&wait_set));
    OK(tl_create_status_condition(entity, kind, &condition));
    OK(tl_attach(wait_set, condition));
    OK(tl_wait(wait_set, PATIENCE, &triggered, 1, &count));
    OK(tl_take_status(entity, kind, &status));
    CHECK(count == 1 && triggered == condition && status.kind == kind);
    OK(tl_delete(condition));
    OK(tl_delete(wait_set));
    return status;
}

static void instances(void) {
    tl_instance first, second;
    tl_sample sample;
    tl_guid guid;
    /* Were the text looked at, this would crash. */
    interop_Reading value, key = {2, 0, (const char *)1};
    pair(WITH(TL_QOS_AUTODISPOSE, 0), TL_NONE);
    OK(tl_write_at(writer, TL_WRITE, &(interop_Reading){1, 1, NULL}, TL_SECONDS(5)));
    send(2, 2);
    send(1, 3);
    OK(tl_read_next(reader, &value, &sample));
    OK(tl_get_guid(writer, &guid));
    CHECK(sample.data == &value && sample.valid_data && value.value == 1 && !*value.text && sample.sequence == 1);
    CHECK(sample.source_timestamp == TL_SECONDS(5) && sample.reception_timestamp > TL_SECONDS(1000000000));
    CHECK(sample.sample_state == TL_NOT_READ && sample.view_state == TL_NEW && sample.instance_state == TL_ALIVE);
    CHECK(memcmp(&guid, &sample.writer, sizeof guid) == 0);
    OK(tl_value_free(interop_Reading_type(), &value));
    first = sample.instance;
    OK(tl_lookup_instance(reader, &key, &second));
    CHECK(digits(false, (tl_selection){.states = TL_READ}) == 1);
    CHECK(digits(false, (tl_selection){.states = TL_NEW}) == 2);
    CHECK(digits(false, (tl_selection){0}) == 132);
    CHECK(digits(false, (tl_selection){.flags = TL_IN_ARRIVAL_ORDER, .max_samples = 2}) == 12);
    CHECK(digits(false, (tl_selection){.instance = first, .flags = TL_NEXT_INSTANCE}) == 2);
    CHECK(digits(true, (tl_selection){.instance = first}) == 13);
    OK(tl_get_key_value(reader, second, &value));
    CHECK(value.sensor == 2);
    OK(tl_value_free(interop_Reading_type(), &value));

    OK(tl_dispose(writer, &key));
    OK(tl_wait_for_acknowledgments(writer, PATIENCE));
    OK(tl_take_next(reader, &value, &sample));
    CHECK(!sample.valid_data && sample.change == TL_DISPOSED && sample.instance == second && value.sensor == 2);
    OK(tl_value_free(interop_Reading_type(), &value));
    key.sensor = 1;
    OK(tl_register_instance(writer, &key, &first));
    OK(tl_end_instance(writer, TL_UNREGISTER, first, TL_NOW));
    OK(tl_wait_for_samples(reader, TL_NO_WRITERS, PATIENCE));
    key.sensor = 9;
    CHECK(tl_lookup_instance(writer, &key, &first) == TL_NO_DATA && first == TL_NONE);
    FAILS(tl_end_instance(writer, TL_DISPOSE, second, TL_NOW), TL_BAD_PARAMETER, "no such instance");
}

static void conditions(void) {
    tl_handle filtered, query, unread, guard, wait_set, triggered[3];
    const char *two = "2", *six = "6";
    size_t count;
    bool holds;
    FAILS(tl_create_filtered_topic(topic_there, "F", "valeu > 1", NULL, 0, &filtered), TL_BAD_PARAMETER, "valeu");
    OK(tl_create_filtered_topic(topic_there, "F", "value > %0", &two, 1, &topic_there));
    pair(TL_NONE, TL_NONE);
    OK(tl_create_query_condition(reader, 0, "value < %0 ORDER BY value", &two, 1, &query));
    OK(tl_create_read_condition(reader, TL_NOT_READ, &unread));
    OK(tl_create_guard_condition(&guard));
    OK(tl_create_wait_set(&wait_set));
    OK(tl_attach(wait_set, query));
    OK(tl_attach(wait_set, unread));
    OK(tl_attach(wait_set, guard));
    CHECK(tl_wait(wait_set, TL_MILLISECONDS(1), triggered, 3, &count) == TL_TIMEOUT && count == 0);
    for (const char *value = "51739"; *value; value++) send(1, *value - '0');
    OK(tl_set_guard(guard, true));
    OK(tl_wait(wait_set, PATIENCE, triggered, 3, &count));
    CHECK(count == 2 && triggered[0] == unread && triggered[1] == guard);
    OK(tl_set_parameters(query, &six, 1));
    OK(tl_is_triggered(query, &holds));
    CHECK(holds && digits(true, (tl_selection){.condition = query}) == 35);
    OK(tl_set_parameters(topic_there, &six, 1));
    send(1, 4);
    send(1, 8);
    CHECK(digits(false, (tl_selection){.condition = unread}) == 798);
    OK(tl_detach(wait_set, guard));
    FAILS(tl_detach(wait_set, guard), TL_PRECONDITION_NOT_MET, "not attached");
    /* Its conditions leave the wait set, and so do not keep it alive. */
    awaited(writer, TL_PUBLICATION_MATCHED);
    OK(tl_delete(reader));
    CHECK(awaited(writer, TL_PUBLICATION_MATCHED).current_count_change == -1);
}

static void joins(void) {
    const char *query = "SELECT sensor, value, place AS text FROM T NATURAL JOIN Names WHERE value > %0";
    const char *limit = "1";
    tl_handle names, namer, joined;
    interop_Reading result;
    const tl_type *type;
    OK(tl_create_topic(there, Name_type(), "Names", WITH(TL_QOS_RELIABILITY, TL_RELIABLE), &names));
    FAILS(tl_create_multi_topic(there, NULL, "J", "SELECT * FROM Lost", NULL, 0, &joined), TL_BAD_PARAMETER, "Lost");
    OK(tl_create_multi_topic(there, NULL, "J", "SELECT sensor, place FROM Names", NULL, 0, &joined));
    OK(tl_get_type(joined, &type));
    CHECK(type->size == sizeof(Name));
    OK(tl_create_multi_topic(there, interop_Reading_type(), "J", query, &limit, 1, &topic_there));
    pair(TL_NONE, TL_NONE);
    OK(tl_create_writer(there, names, TL_NONE, &namer));
    OK(tl_wait_for_matches(namer, 1, PATIENCE));
    OK(tl_write(namer, &(Name){3, "roof"}));
    send(3, 1);
    send(3, 2);
    OK(tl_wait_for_samples(reader, 0, PATIENCE));
    OK(tl_take_next(reader, &result, NULL));
    CHECK(result.sensor == 3 && result.value == 2 && strcmp(result.text, "roof") == 0);
    OK(tl_value_free(interop_Reading_type(), &result));
}

static void note(tl_handle entity, const tl_status *status, void *context) {
    tl_handle *shared = context;
    if (status->kind == TL_DATA_ON_READERS) OK(tl_notify_readers(entity));
    if (status->kind == TL_DATA_AVAILABLE) {
        shared[1] = entity;
        OK(tl_set_guard(shared[0], true));
    }
}

static void statuses(void) {
    tl_handle picky, wait_set, shared[2];
    tl_guid guid, matched;
    size_t count;
    OK(tl_create_guard_condition(&shared[0]));
    OK(tl_create_wait_set(&wait_set));
    OK(tl_attach(wait_set, shared[0]));
    OK(tl_set_listener(there, TL_DATA_ON_READERS | TL_DATA_AVAILABLE, note, shared));
    WITH(TL_QOS_DEADLINE, TL_MILLISECONDS(20), TL_QOS_LIVELINESS, TL_MANUAL_BY_TOPIC, TL_QOS_LIVELINESS_LEASE,
         TL_MILLISECONDS(200));
    OK(tl_create_writer(here, topic_here, qos, &writer));
    OK(tl_qos_set(qos, TL_QOS_MAX_INSTANCES, 1));
    OK(tl_create_reader(there, topic_there, qos, &reader));
    tl_status status = awaited(writer, TL_PUBLICATION_MATCHED);
    OK(tl_get_guid(reader, &guid));
    OK(tl_get_matched(writer, &matched, 1, &count));
    CHECK(status.current_count == 1 && status.total_count_change == 1 && count == 1);
    CHECK(!memcmp(&guid, &status.last_peer, sizeof guid) && !memcmp(&guid, &matched, sizeof guid));
    send(1, 1);
    OK(tl_wait(wait_set, PATIENCE, NULL, 0, NULL));
    OK(tl_set_listener(there, 0, NULL, NULL));
    CHECK(shared[1] == reader);
    CHECK(awaited(reader, TL_REQUESTED_DEADLINE_MISSED).last_instance != TL_NONE);
    CHECK(awaited(writer, TL_OFFERED_DEADLINE_MISSED).total_count >= 1);
    CHECK(awaited(writer, TL_LIVELINESS_LOST).total_count >= 1);
    while (awaited(reader, TL_LIVELINESS_CHANGED).not_alive_count != 1) continue;
    OK(tl_assert_liveliness(writer));
    OK(tl_write(writer, &(interop_Reading){2, 2, ""}));
    CHECK(awaited(reader, TL_SAMPLE_REJECTED).last_reason == TL_REJECTED_BY_INSTANCES);
    OK(tl_create_reader(there, topic_there, WITH(TL_QOS_DURABILITY, TL_TRANSIENT_LOCAL), &picky));
    status = awaited(picky, TL_REQUESTED_INCOMPATIBLE_QOS);
    CHECK(status.last_policy == TL_POLICY_DURABILITY && status.policy_counts[TL_POLICY_DURABILITY] == 1);
    CHECK(awaited(writer, TL_OFFERED_INCOMPATIBLE_QOS).total_count == 1);
    FAILS(tl_take_status(writer, TL_SAMPLE_LOST, &status), TL_ILLEGAL_OPERATION, "is a writer, and not a reader");
    OK(tl_delete(reader));
}

static void coherent_sets(void) {
    tl_handle publisher, subscriber, readers[4];
    size_t count;
    WITH(TL_QOS_ACCESS_SCOPE, TL_GROUP_SCOPE, TL_QOS_COHERENT_ACCESS, 1, TL_QOS_ORDERED_ACCESS, 1);
    OK(tl_create_publisher(here, qos, &publisher));
    OK(tl_create_subscriber(there, qos, &subscriber));
    OK(tl_create_writer(publisher, topic_here, TL_NONE, &writer));
    OK(tl_create_reader(subscriber, topic_there, TL_NONE, &reader));
    OK(tl_wait_for_matches(writer, 1, PATIENCE));
    OK(tl_begin_coherent_changes(publisher));
    send(1, 1);
    send(2, 2);
    CHECK(tl_wait_for_samples(reader, 0, TL_MILLISECONDS(30)) == TL_TIMEOUT);
    OK(tl_end_coherent_changes(publisher));
    OK(tl_wait_for_samples(reader, 0, PATIENCE));
    OK(tl_begin_access(subscriber));
    OK(tl_get_readers(subscriber, 0, readers, 4, &count));
    CHECK(count == 2 && readers[1] == reader && digits(true, (tl_selection){0}) == 1 && digits(true, (tl_selection){0}) == 2);
    OK(tl_end_access(subscriber));
    FAILS(tl_end_coherent_changes(publisher), TL_PRECONDITION_NOT_MET, "no coherent set");
    OK(tl_suspend_publications(publisher));
    OK(tl_write(writer, &(interop_Reading){1, 3, ""}));
    CHECK(tl_wait_for_samples(reader, 0, TL_MILLISECONDS(30)) == TL_TIMEOUT);
    OK(tl_resume_publications(publisher));
    OK(tl_wait_for_samples(reader, 0, PATIENCE));
}

static void policies(void) {
    const int64_t all[] = {
        TL_QOS_RELIABILITY, TL_BEST_EFFORT, TL_QOS_MAX_BLOCKING_TIME, 2, TL_QOS_DURABILITY, TL_PERSISTENT,
        TL_QOS_KEPT_FOR_LATER, 4, TL_QOS_HISTORY, TL_KEEP_LAST, TL_QOS_HISTORY_DEPTH, 6, TL_QOS_MAX_SAMPLES, 70,
        TL_QOS_MAX_INSTANCES, 8, TL_QOS_MAX_SAMPLES_PER_INSTANCE, 9, TL_QOS_SERVICE_CLEANUP_DELAY, 10,
        TL_QOS_SERVICE_HISTORY, TL_KEEP_LAST, TL_QOS_SERVICE_HISTORY_DEPTH, 12, TL_QOS_SERVICE_MAX_SAMPLES, 130,
        TL_QOS_SERVICE_MAX_INSTANCES, 14, TL_QOS_SERVICE_MAX_SAMPLES_PER_INSTANCE, 15, TL_QOS_DEADLINE, TL_SECONDS(16),
        TL_QOS_LATENCY_BUDGET, 17, TL_QOS_LIVELINESS, TL_MANUAL_BY_PARTICIPANT, TL_QOS_LIVELINESS_LEASE, TL_SECONDS(19),
        TL_QOS_OWNERSHIP, TL_EXCLUSIVE, TL_QOS_OWNERSHIP_STRENGTH, -21, TL_QOS_DESTINATION_ORDER, TL_BY_SOURCE_TIMESTAMP,
        TL_QOS_LIFESPAN, TL_SECONDS(23), TL_QOS_TRANSPORT_PRIORITY, 24, TL_QOS_TIME_BASED_FILTER, 25,
        TL_QOS_ACCESS_SCOPE, TL_TOPIC_SCOPE, TL_QOS_COHERENT_ACCESS, 1, TL_QOS_ORDERED_ACCESS, 1, TL_QOS_AUTOENABLE, 0,
        TL_QOS_AUTODISPOSE, 0, TL_QOS_AUTOPURGE_NO_WRITERS_DELAY, 31, TL_QOS_AUTOPURGE_DISPOSED_DELAY, 32,
        TL_QOS_DATA_REPRESENTATION, TL_XCDR2_THEN_1, TL_QOS_ALLOW_TYPE_COERCION, 0, TL_QOS_IGNORE_SEQUENCE_BOUNDS, 0,
        TL_QOS_IGNORE_STRING_BOUNDS, 0, TL_QOS_IGNORE_MEMBER_NAMES, 1, TL_QOS_PREVENT_TYPE_WIDENING, 1,
        TL_QOS_FORCE_TYPE_VALIDATION, 1, TL_QOS_IGNORE_LOCAL, 1, 0};
    OK(tl_create_writer(here, topic_here, with(all), &writer));
    OK(tl_create_reader(there, topic_there, qos, &reader));
    for (const int64_t *setting = all; *setting; setting += 2) {
        int64_t value;
        OK(tl_get_qos(writer, qos));
        if (tl_qos_get(qos, (tl_setting)setting[0], &value) == TL_NO_DATA) OK(tl_get_qos(reader, qos));
        CHECK(number((tl_setting)setting[0]) == setting[1]);
    }
    FAILS(tl_write(writer, &(interop_Reading){0}), TL_NOT_ENABLED, "not enabled");
    OK(tl_enable(writer));
    OK(tl_enable(reader));
    OK(tl_wait_for_matches(writer, 1, PATIENCE));
    FAILS(tl_set_qos(writer, WITH(TL_QOS_OWNERSHIP, TL_SHARED)), TL_IMMUTABLE_POLICY, "ownership");
    FAILS(tl_set_qos(reader, WITH(TL_QOS_TIME_BASED_FILTER, TL_SECONDS(99))), TL_INCONSISTENT_POLICY, "deadline");
    FAILS(tl_qos_set(qos, TL_QOS_RELIABILITY, TL_KEEP_ALL), TL_BAD_PARAMETER, "TL_BEST_EFFORT or TL_RELIABLE");
    FAILS(tl_qos_set(qos, TL_QOS_PARTITIONS, 1), TL_BAD_PARAMETER, "takes a number");

    const char *partition = "elsewhere";
    awaited(writer, TL_PUBLICATION_MATCHED);
    OK(tl_qos_set_texts(WITH(TL_QOS_OWNERSHIP_STRENGTH, 3), TL_QOS_PARTITIONS, &partition, 1));
    OK(tl_set_qos(writer, qos));
    CHECK(awaited(writer, TL_PUBLICATION_MATCHED).current_count == 0);
    OK(tl_set_default_qos(here, TL_TOPIC, WITH(TL_QOS_LIFESPAN, 77)));
    OK(tl_create_topic(here, interop_Reading_type(), "Other", TL_NONE, &topic_here));
    OK(tl_get_qos(topic_here, qos));
    CHECK(number(TL_QOS_LIFESPAN) == 77 && number(TL_QOS_DEADLINE) == TL_INFINITE && number(TL_QOS_MAX_SAMPLES) == TL_UNLIMITED);
}

static void profiles(void) {
    tl_handle loaded;
    char *text;
    FAILS(tl_load_profiles((const char *const *)files + 1, 1, &loaded), TL_BAD_PARAMETER, "bad.xml:2:30: <depth> is \"many\"");
    OK(tl_load_profiles((const char *const *)files, 1, &loaded));
    FAILS(tl_qos_from_profile(loaded, "Nothing", TL_WRITER, "T", qos), TL_BAD_PARAMETER, "Fleet::Kept");
    OK(tl_qos_from_profile(loaded, "Fleet::Kept", TL_WRITER, "T", WITH(TL_QOS_AUTODISPOSE, 0)));
    OK(tl_qos_get_text(qos, TL_QOS_PARTITIONS, 0, &text));
    CHECK(strcmp(text, "fleet") == 0);
    tl_free_text(text);
    OK(tl_create_writer(here, topic_here, qos, &writer));
    for (int value = 1; value <= 3; value++) send(1, value);
    OK(tl_qos_from_profile(loaded, NULL, TL_READER, "T", WITH(TL_QOS_IGNORE_LOCAL, 1)));
    OK(tl_create_reader(there, topic_there, qos, &reader));
    OK(tl_wait_for_matches(reader, 1, PATIENCE));
    OK(tl_wait_for_historical_data(reader, PATIENCE));
    CHECK(digits(true, (tl_selection){0}) == 23);
    OK(tl_get_profile_warning(loaded, 0, &text));
    CHECK(strstr(text, "<batch>") != NULL);
    tl_free_text(text);
}

static void discovery(void) {
    tl_handle guest, others, found;
    const char *name = "guest";
    const tl_type *type;
    tl_guid guid = {{0}};
    tl_loan loan;
    OK(tl_qos_set_bytes(WITH(TL_QOS_PARTICIPANT_LEASE, TL_SECONDS(20)), TL_QOS_USER_DATA, "pass", 4));
    OK(tl_qos_set_texts(qos, TL_QOS_PARTICIPANT_NAME, &name, 1));
    OK(tl_create_participant(domain, qos, &guest));
    OK(tl_create_builtin_reader(here, TL_PARTICIPANT, &others));
    for (bool is_found = false; !is_found;) {
        OK(tl_wait_for_samples(others, 0, PATIENCE));
        OK(tl_take(others, &(tl_selection){.max_samples = 1}, &loan));
        const tl_discovered *other = loan.samples[0]->data;
        is_found = strcmp(other->name, name) == 0 && other->user_data_size == 4 && !memcmp(other->user_data, "pass", 4);
        guid = other->guid;
        OK(tl_return_loan(&loan));
    }
    char bytes[2];
    size_t size;
    OK(tl_get_discovered_qos(here, &guid, qos));
    OK(tl_qos_get_bytes(qos, TL_QOS_USER_DATA, bytes, sizeof bytes, &size));
    CHECK(size == 4 && bytes[1] == 'a');

    OK(tl_create_writer(here, topic_here, TL_NONE, &writer));
    OK(tl_find_topic(guest, "T", PATIENCE, &found));
    OK(tl_get_type(found, &type));
    OK(tl_create_reader(guest, found, TL_NONE, &reader));
    OK(tl_wait_for_matches(writer, 1, PATIENCE));
    send(4, 5);
    char *json;
    OK(tl_wait_for_samples(reader, 0, PATIENCE));
    OK(tl_take(reader, NULL, &loan));
    OK(tl_value_to_json(type, loan.samples[0]->data, &json));
    CHECK(strcmp(json, "{\"sensor\":4,\"value\":5,\"text\":\"text\"}") == 0);
    tl_free_text(json);
    OK(tl_ignore(here, &guid));
    OK(tl_get_matched(writer, NULL, 0, &size));
    CHECK(size == 0);
    OK(tl_delete(guest));
}

static void zero_copy(void) {
    tl_handle borrowed;
    tl_loan loan;
    void *place;
    pair(TL_NONE, TL_NONE);
    FAILS(tl_borrow_sample(writer, &place, &borrowed), TL_UNSUPPORTED, "without strings");
    OK(tl_create_topic(here, Image_type(), "Images", qos, &topic_here));
    OK(tl_create_topic(there, Image_type(), "Images", qos, &topic_there));
    pair(TL_NONE, TL_NONE);
    /* Samples are copied until the link is up. Then the reader sees even what is written too late. */
    for (bool is_shared = false; !is_shared;) {
        static int rounds;
        CHECK(++rounds < 1000);
        OK(tl_borrow_sample(writer, &place, &borrowed));
        Image *image = place;
        image->number = (uint64_t)rounds;
        image->pixels[99999] = 1;
        OK(tl_write_borrowed(borrowed, TL_NOW));
        OK(tl_wait_for_samples(reader, 0, PATIENCE));
        OK(tl_take(reader, NULL, &loan));
        const volatile Image *seen = loan.samples[0]->data;
        CHECK(seen->number == (uint64_t)rounds && seen->pixels[99999] == 1);
        /* The slot is the writer's for as long as it lives, so this test may look at it again. */
        image->pixels[99999] = 2;
        is_shared = seen->pixels[99999] == 2;
        OK(tl_return_loan(&loan));
    }
    FAILS(tl_write_borrowed(borrowed, TL_NOW), TL_ALREADY_DELETED, "deleted");

    /* Padding makes it differ from its payload, so it is lent from the heap. */
    Padded padded;
    OK(tl_create_topic(here, Padded_type(), "Padded", qos, &topic_here));
    OK(tl_create_topic(there, Padded_type(), "Padded", qos, &topic_there));
    pair(TL_NONE, TL_NONE);
    OK(tl_borrow_sample(writer, &place, &borrowed));
    *(Padded *)place = (Padded){1, 2};
    OK(tl_write_borrowed(borrowed, TL_NOW));
    OK(tl_borrow_sample(writer, &place, &borrowed));
    OK(tl_wait_for_samples(reader, 0, PATIENCE));
    OK(tl_take_next(reader, &padded, NULL));
    CHECK(padded.small == 1 && padded.large == 2);
}

static bool has_pass(tl_kind kind, const tl_discovered *other, void *pass) {
    return kind != TL_WRITER || (other->user_data_size == 4 && memcmp(other->user_data, pass, 4) == 0);
}

static void tcp_and_admission(void) {
    static char pass[] = "pass";
    char url[32];
    const char *urls = url;
    tl_handle server, client, stranger;
    size_t count;
    snprintf(url, sizeof url, "tcp://127.0.0.1:%u", 20000 + domain);
    OK(tl_qos_set_texts(WITH(TL_QOS_UDP, 0, TL_QOS_SHARED_MEMORY, 0), TL_QOS_LISTEN, &urls, 1));
    OK(tl_create_guarded_participant(domain, qos, has_pass, pass, &server));
    OK(tl_qos_set_texts(WITH(TL_QOS_UDP, 0, TL_QOS_SHARED_MEMORY, 0), TL_QOS_PEERS, &urls, 1));
    OK(tl_create_participant(domain, qos, &client));
    OK(tl_qos_set_texts(qos, TL_QOS_TLS_FILES, &urls, 1));
    FAILS(tl_create_participant(domain, qos, &stranger), TL_BAD_PARAMETER, "three texts");
    OK(tl_create_topic(server, interop_Reading_type(), "T", WITH(TL_QOS_RELIABILITY, TL_RELIABLE), &topic_there));
    OK(tl_create_topic(client, interop_Reading_type(), "T", qos, &topic_here));
    OK(tl_create_reader(server, topic_there, TL_NONE, &reader));
    OK(tl_create_writer(client, topic_here, TL_NONE, &stranger));
    OK(tl_qos_set_bytes(qos, TL_QOS_USER_DATA, pass, 4));
    OK(tl_create_writer(client, topic_here, qos, &writer));
    OK(tl_wait_for_matches(writer, 1, PATIENCE));
    send(1, 7);
    OK(tl_get_matched(reader, NULL, 0, &count));
    CHECK(count == 1 && digits(true, (tl_selection){0}) == 7);
    OK(tl_delete(stranger));
    OK(tl_delete(client));
    OK(tl_delete(server));
}

static void note_refusal(const char *text, void *is_refused) {
    if (strstr(text, "no authority in the other side's CA file")) atomic_store((atomic_bool *)is_refused, true);
}

static tl_handle certified(tl_setting setting, const char *certificate) {
    char url[32];
    const char *urls = url, *tls[] = {certificate, certificate, files[2]};
    tl_handle participant;
    snprintf(url, sizeof url, "tls://127.0.0.1:%u", 20000 + domain);
    OK(tl_qos_set_texts(WITH(TL_QOS_SHARED_MEMORY, 0), setting, &urls, 1));
    OK(tl_qos_set_texts(qos, TL_QOS_TLS_FILES, tls, 3));
    OK(tl_create_participant(domain, qos, &participant));
    return participant;
}

static void tls_and_warnings(void) {
    atomic_bool is_refused = false;
    OK(tl_set_logger(note_refusal, &is_refused));
    tl_handle server = certified(TL_QOS_LISTEN, files[3]), client = certified(TL_QOS_PEERS, files[3]);
    OK(tl_create_topic(server, interop_Reading_type(), "T", WITH(TL_QOS_RELIABILITY, TL_RELIABLE), &topic_there));
    OK(tl_create_topic(client, interop_Reading_type(), "T", qos, &topic_here));
    OK(tl_create_reader(server, topic_there, TL_NONE, &reader));
    OK(tl_create_writer(client, topic_here, TL_NONE, &writer));
    OK(tl_wait_for_matches(writer, 1, PATIENCE));
    send(1, 7);
    CHECK(digits(true, (tl_selection){0}) == 7 && !atomic_load(&is_refused));
    tl_handle stranger = certified(TL_QOS_PEERS, files[4]);
    for (int naps = 0; naps < 3000 && !atomic_load(&is_refused); naps++) {
        thrd_sleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    CHECK(atomic_load(&is_refused));
    OK(tl_set_logger(NULL, NULL));
    OK(tl_delete(stranger));
    OK(tl_delete(client));
    OK(tl_delete(server));
}

static void misuse(void) {
    tl_handle made = 1;
    tl_loan loan, copy;
    pair(TL_NONE, TL_NONE);
    FAILS(tl_write(TL_NONE, &made), TL_BAD_PARAMETER, "TL_NONE");
    FAILS(tl_write(12345, &made), TL_BAD_PARAMETER, "not a handle");
    FAILS(tl_write(reader, &made), TL_ILLEGAL_OPERATION, "is a reader, and not a writer");
    FAILS(tl_write(writer, NULL), TL_BAD_PARAMETER, "NULL");
    FAILS(tl_create_topic(here, NULL, "T", TL_NONE, &made), TL_BAD_PARAMETER, "the type is NULL");
    CHECK(made == TL_NONE);
    FAILS(tl_create_topic(here, interop_Reading_type(), NULL, TL_NONE, &made), TL_BAD_PARAMETER, "name is NULL");
    FAILS(tl_create_publisher(here, TL_NONE, NULL), TL_BAD_PARAMETER, "NULL");
    FAILS(tl_create_participant(999, TL_NONE, &made), TL_BAD_PARAMETER, "232");
    FAILS(tl_create_writer(here, topic_there, TL_NONE, &made), TL_BAD_PARAMETER, "another participant");
    FAILS(tl_wait_for_samples(reader, 0, -1), TL_BAD_PARAMETER, "TL_INFINITE");
    FAILS(tl_take(reader, &(tl_selection){.states = 0x1000}, &loan), TL_BAD_PARAMETER, "no state");
    FAILS(tl_take_next(reader, NULL, NULL), TL_BAD_PARAMETER, "NULL");
    FAILS(tl_delete(topic_here), TL_PRECONDITION_NOT_MET, "still use it");

    /* As programs that were built with an older and a newer header would call. */
    send(1, 1);
    struct { tl_selection known; uint64_t newer; } selection = {{0}, 1};
    FAILS(tl_select(reader, false, &selection.known, sizeof selection, &loan), TL_UNSUPPORTED, "too old");
    uint32_t *small = malloc(8);
    small[0] = TL_NOT_READ;
    small[1] = 0;
    OK(tl_select(reader, false, (tl_selection *)small, 8, &loan));
    OK(tl_take_status_sized(reader, TL_SAMPLE_LOST, (tl_status *)small, 8));
    CHECK(small[0] == TL_SAMPLE_LOST);
    free(small);

    copy = loan;
    OK(tl_return_loan(&loan));
    OK(tl_return_loan(&loan));
    FAILS(tl_return_loan(&copy), TL_ALREADY_DELETED, "deleted");
    OK(tl_take(reader, NULL, &loan));
    OK(tl_get_parent(reader, &made));
    OK(tl_delete(made));
    FAILS(tl_return_loan(&loan), TL_ALREADY_DELETED, "deleted");
    FAILS(tl_take(reader, NULL, &loan), TL_ALREADY_DELETED, "deleted");
    FAILS(tl_delete(topic_there), TL_ALREADY_DELETED, "deleted");
}

int main(int argc, char **argv) {
#define CASE(name) {#name, name}
    const struct { const char *name; void (*run)(void); } cases[] = {
        CASE(instances), CASE(conditions), CASE(joins), CASE(statuses), CASE(coherent_sets),
        CASE(policies), CASE(profiles), CASE(discovery), CASE(zero_copy), CASE(tcp_and_admission),
        CASE(tls_and_warnings), CASE(misuse)};
    size_t chosen = 0;
    CHECK(argc >= 3);
    while (strcmp(cases[chosen].name, argv[2]) != 0) chosen++;
    domain = (uint32_t)atoi(argv[1]);
    files = argv + 3;
    WITH(TL_QOS_RELIABILITY, TL_RELIABLE, TL_QOS_HISTORY, TL_KEEP_ALL);
    OK(tl_create_participant(domain, TL_NONE, &here));
    OK(tl_create_participant(domain, TL_NONE, &there));
    OK(tl_create_topic(here, interop_Reading_type(), "T", qos, &topic_here));
    OK(tl_create_topic_as(there, interop_Reading_type(), "interop::Reading", "T", qos, &topic_there));
    cases[chosen].run();
    OK(tl_delete(here));
    tl_delete(there);
    return 0;
}
