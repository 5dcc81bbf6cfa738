/* Fills in structs by their members' names, as C and as C++, and prints what the library makes of them. */

#define _POSIX_C_SOURCE 200809L
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>

#include "check.h"
#include "everything.h"
#include "hard.h"

#define ZERO(value) memset(&(value), 0, sizeof(value))

/* Prints it, and leaves in `copy` what the library reads back from that. */
static void show(const tl_type *type, const void *value, void *copy) {
    char *json, *again;
    OK(tl_value_to_json(type, value, &json));
    printf("%s %s\n", type->name, json);
    OK(tl_value_from_json(type, json, copy));
    OK(tl_value_to_json(type, copy, &again));
    CHECK(strcmp(json, again) == 0);
    tl_free_text(json);
    tl_free_text(again);
}

static void vehicle(void) {
    static fleet_Vehicle value, copy;
    OK(tl_value_init(fleet_Vehicle_type(), &copy));
    CHECK(copy.speed == -2.5f && copy.letter == 'x' && strcmp(copy.note, "none") == 0 && copy.words == NULL);
    CHECK(copy.color == fleet_RED && tl_long_double_to(*copy.mass) == 0);
    OK(tl_value_free(fleet_Vehicle_type(), &copy));

    char *json;
    FAILS(tl_value_to_json(fleet_Vehicle_type(), &value, &json), TL_BAD_PARAMETER, "`mass`: it is NULL");
    tl_long_double mass = tl_long_double_from(1.5);
    fleet_Word words[] = {u"\u20ac", u"ab"};
    tl_sequence_fleet_Word list = {2, words};
    uint8_t bytes[] = {1, 2};
    tl_map_string_to_sequence_uint8_t_entry named = {"abc", {2, bytes}};
    tl_map_fleet_Color_to_wchar_entry initial = {fleet_last, fleet_EURO};
    value.id = 7;
    value.base = -1;
    value.name = "bus";
    value.words = &list;
    value.mass = &mass;
    value.color = fleet_FAVOURITE;
    value.letter = 'q';
    value.page[1][2][39] = u"end";
    value.named.length = value.initials.length = 1;
    value.named.buffer = &named;
    value.initials.buffer = &initial;
    value.flags = fleet_BOTH;
    value.packed = fleet_Packed_with_set_on(fleet_Packed_with_on(0, 1), 5);
    value.loop = 9;
    show(fleet_Vehicle_type(), &value, &copy);
    CHECK(copy.words->buffer[0][0] == 0x20ac && copy.page[1][2][39][2] == 'd' && copy.named.buffer[0].value.buffer[1] == 2);
    CHECK(fleet_Packed_set_on(copy.packed) == 5 && copy.initials.buffer->key == fleet_last && copy.loop == 9);
    OK(tl_value_free(fleet_Vehicle_type(), &copy));

    value.name = "more than eight";
    FAILS(tl_value_to_json(fleet_Vehicle_type(), &value, &json), TL_BAD_PARAMETER, "`name`: too long");
    value.name = "\xff";
    FAILS(tl_value_to_json(fleet_Vehicle_type(), &value, &json), TL_BAD_PARAMETER, "`name`: not UTF-8");
    value.name = NULL;
    value.color = 3;
    FAILS(tl_value_to_json(fleet_Vehicle_type(), &value, &json), TL_BAD_PARAMETER, "3 is not an enumerator");
    value.color = fleet_RED;
    value.rows.length = 1;
    FAILS(tl_value_to_json(fleet_Vehicle_type(), &value, &json), TL_BAD_PARAMETER, "`rows`: its length is 1");
}

static void unions(void) {
    fleet_Pick pick, picked;
    pick._d = fleet_Self;
    pick._u.match = u"yes";
    show(fleet_Pick_type(), &pick, &picked);
    CHECK(picked._d == fleet_Self && picked._u.match[0] == 'y');
    OK(tl_value_free(fleet_Pick_type(), &picked));

    fleet_Wide wide, widened;
    wide._d = MOST;
    wide._u.a = -3;
    show(fleet_Wide_type(), &wide, &widened);

    Tree leaf, root, tree;
    ZERO(leaf);
    leaf._u.node.label.byte = 4;
    root._d = 1;
    root._u.other = &leaf;
    show(Tree_type(), &root, &tree);
    CHECK(tree._u.other->_u.node.label.byte == 4);
    OK(tl_value_free(Tree_type(), &tree));

    Link loop, unused;
    loop.next = &loop;
    FAILS(tl_value_copy(Link_type(), &loop, &unused), TL_BAD_PARAMETER, "levels deep");
}

static void hard(void) {
    CHECK(LEAST == INT64_MIN && NULL_ == INT32_MIN && QUOTE == '\'' && true_ && WIDE[0] == 0x20ac && WIDE[1] == 0);
    CHECK(strcmp(ASK, "what?" "?/ */ \xc3\xa9") == 0 && strcmp(fleet_GREETING, "a \"b\"\n") == 0);
    CHECK(tl_long_double_to(fleet_HUGE) == 1e300 && fleet_PI > 3.14f && sizeof(a_b_c) != sizeof(a_b_c_));
    Same same = {{1, delete_, 2.5, true, 3, 4}, INT32_MAX_, MIDDLE | FARTHEST}, copy;
    show(Same_type(), &same, &copy);
    CHECK(copy.time__.int_ == 1 && copy.time__.linux_ == 4 && copy.class__ == INT32_MAX_ && copy.Far_ == same.Far_);

    int32_t pair[2] = {5, 6};
    tl_map_string_to_Ring_entry entry;
    Ring ring, rung;
    ZERO(entry);
    ZERO(ring);
    entry.key = "in";
    entry.value.pair = &pair;
    entry.value.label = "";
    ring.inner.length = 1;
    ring.inner.buffer = &entry;
    show(Ring_type(), &ring, &rung);
    CHECK(rung.label == NULL && rung.pair == NULL && (*rung.inner.buffer[0].value.pair)[1] == 6);
    OK(tl_value_free(Ring_type(), &rung));
}

int main(void) {
    const tl_type *others[] = {fleet_Base_type(), fleet_Either_type(), fleet_Letter_type(), fleet_Masked_type(),
                               std_super_Vec_type(), std_super_Default_type(), std_super_Box_type(), Node_type()};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        void *value = malloc(others[i]->size);
        OK(tl_value_init(others[i], value));
        OK(tl_value_free(others[i], value));
        free(value);
    }
    tl_type packed = *Same_type();
    Same same;
    packed.size -= 1;
    FAILS(tl_value_init(&packed, &same), TL_BAD_PARAMETER, "do not pack");
    packed.mapping_version += 1;
    FAILS(tl_value_init(&packed, &same), TL_UNSUPPORTED, "generate it again");
    vehicle();
    unions();
    hard();
    return 0;
}
