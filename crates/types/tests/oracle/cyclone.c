// Prints what Cyclone DDS's C library (0.10, or 11 with -DCYCLONE_11) makes of the values in ../cdr/samples.rs.

#include <dds/dds.h>
#include <dds/ddsi/ddsi_keyhash.h>
#include <dds/ddsi/ddsi_serdata.h>
#include <stdio.h>
#include <stdlib.h>

#include "kinds.h"

#ifdef CYCLONE_11
#define PEER "cyclone-11"
#define KEY_FORM "key"
#else
#include <dds/ddsi/ddsi_cdrstream.h>
#define PEER "cyclone-0.10"
#define KEY_FORM "flat-key"
#endif

#define COUNT(type, ...) (sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define SEQ(type, ...) {._length = COUNT(type, __VA_ARGS__), ._buffer = (type[]){__VA_ARGS__}}
#define SHOW(type, ...) show(&type##_desc, &(type){__VA_ARGS__})
// Cyclone copies a flat structure with its padding, which is zero in static memory.
#define SHOW_FLAT(type, ...) do { static const type value = {__VA_ARGS__}; show(&type##_desc, &value); } while (0)

typedef char Text4[5];
static dds_entity_t participant;

static void print(const char *type, const char *form, int version, const unsigned char *bytes, size_t size) {
  printf(PEER " %s %s %d ", type, form, version);
  for (size_t i = 0; i < size; i++) printf("%02x", bytes[i]);
  printf("\n");
}

static void print_serdata(const char *type, const char *form, int version, const struct ddsi_serdata *data) {
  unsigned char bytes[1024];
  ddsi_serdata_to_ser(data, 0, ddsi_serdata_size(data), bytes);
  print(type, form, version, bytes, ddsi_serdata_size(data));
}

static void show(const dds_topic_descriptor_t *descriptor, const void *value) {
  const char *name = descriptor->m_typename;
  for (int version = 1; version <= 2; version++) {
    // XCDR1 for optional members needs a table that 0.10's idlc does not write.
    if (version == 1 && (descriptor == &Optionals_desc || descriptor == &Chain_desc)) continue;
    char topic_name[64];
    snprintf(topic_name, sizeof topic_name, "%s%d", name, version);
    dds_qos_t *qos = dds_create_qos();
    dds_qset_data_representation(qos, 1, &(dds_data_representation_id_t){version == 1 ? 0 : 2});
    dds_entity_t topic = dds_create_topic(participant, descriptor, topic_name, qos, NULL);
    dds_entity_t writer = dds_create_writer(participant, topic, qos, NULL);
    dds_delete_qos(qos);
    // 0.10 has no XCDR1 for appendable and mutable types.
    if (writer < 0) continue;

    struct ddsi_serdata *data;
    dds_sample_info_t info;
    dds_entity_t reader = dds_create_reader(participant, topic, NULL, NULL);
    if (dds_write(writer, value) < 0 || dds_takecdr(reader, &data, 1, &info, 0) != 1) abort();
    print_serdata(name, "sample", version, data);
#ifndef CYCLONE_11
    dds_ostreamBE_t big;
    dds_ostreamBE_init(&big, 0, (uint32_t)version);
    dds_stream_writeBE(&big, value, descriptor->m_ops);
    print(name, "big-endian-body", version, big.x.m_buffer, big.x.m_index);
#endif
    if (descriptor->m_nkeys == 0) continue;
    print_serdata(name, KEY_FORM, version, ddsi_serdata_from_sample(data->type, SDK_KEY, value));
    // Against XTypes 7.6.8, it counts XCDR1's member headers in a key's size, and so takes the MD5 of a short key.
    if (version == 1 && descriptor == &Reordered_desc) continue;
    ddsi_keyhash_t hash;
    ddsi_serdata_get_keyhash(data, &hash, false);
    print(name, "hash", version, hash.value, sizeof hash.value);
  }
}

#ifdef CYCLONE_11
// 0.10's idlc, which compiles kinds.idl for both versions, has no wide characters.
typedef wchar_t WideText3[4];
typedef struct {
  wchar_t letter, *text;
  struct { uint32_t _maximum, _length; WideText3 *_buffer; bool _release; } texts;
} Wide;
static const uint32_t Wide_ops[] = {
    DDS_OP_ADR | DDS_OP_TYPE_WCHAR, offsetof(Wide, letter), DDS_OP_ADR | DDS_OP_TYPE_WSTR, offsetof(Wide, text),
    DDS_OP_ADR | DDS_OP_TYPE_SEQ | DDS_OP_SUBTYPE_BWSTR, offsetof(Wide, texts), 4, DDS_OP_RTS};
static const dds_topic_descriptor_t Wide_desc = {
    .m_size = sizeof(Wide), .m_align = 8, .m_typename = "Wide", .m_nops = 8, .m_ops = Wide_ops, .m_meta = ""};
#endif

int main(void) {
  participant = dds_create_participant(0, NULL, NULL);
  if (participant < 0) return EXIT_FAILURE;
  SHOW_FLAT(Numbers, true, INT64_MIN, 200, -2, 'x', 2.5, -3, -70000, 7, 65535, 0.1f, 4000000000u, UINT64_MAX);
  SHOW(Holders, T1, S1, BLUE, 9, 1ull << 39, SEQ(Color, GREEN, RED), {8, 0});
  SHOW(Collections, "é\"\n", "12345678", SEQ(uint8_t, 1, 20, 255), {0}, SEQ(double, 1.5, -2), SEQ(Text4, "a", ""),
       SEQ(dds_sequence_int16, SEQ(int16_t, 1), {0}, SEQ(int16_t, 2, 3)), SEQ(Point, {1, 2}), {{1, 2, 3}, {4, 5, 6}},
       {{"a", "b"}, {"c", "d"}}, {{3, 4}, {5, 6}}, SEQ(Row, {7, 8}), SEQ(bool, true, false));
  SHOW(Outer, {1, "one"}, SEQ(Growing, {2, ""}, {3, "xy"}), 4);
  SHOW(Changing, 7, 1, 2, 3, "four", SEQ(uint8_t, 5), SEQ(int16_t, 6), SEQ(int32_t, 7), SEQ(double, 8),
       SEQ(char *, "9"), {10, 11}, {"a", "b"}, {12, 13}, {14, "g"}, GREEN, true, 15, NULL, "here");
  SHOW(Optionals, NULL, &(double){1.5}, "c", &(Point){2, 3}, 4);
  SHOW(Unions, SEQ(Choice, {1, {.number = 1.5}}, {-3, {.text = "t"}}, {9, {.other = 8}}),
       SEQ(Paint, {RED, {.point = {1, 2}}}, {GREEN, {.list = SEQ(int16_t, 3)}}, {BLUE}), {{true, {4}}, {false}},
       {'b', {.b = 5}});
  SHOW(Derived, {1, "n"}, 2);
  SHOW(MutableDerived, {1}, 2, 3);
  SHOW(Tree, 1, SEQ(Tree, {2, {0}}));
  SHOW(Chain, 1, &(Chain){2, NULL});
  SHOW(Keys, SEQ(char *, "b"), {"n", 1}, {2, 3}, BLUE, {4, 5, 6}, 7, "name", 8);
  SHOW_FLAT(ShortKey, 1, 2, 3);
  SHOW_FLAT(EdgeKey, 1, 2, 3);
  SHOW(TextKey, "RED");
  SHOW(Reordered, 1, 2, 3);
#ifdef CYCLONE_11
  SHOW(Wide, L'Ω', L"a😀", SEQ(WideText3, L"é", L""));
#endif
  return dds_delete(participant) < 0;
}
