// usage: echo DOMAIN XCDR TYPE...
// Writes each sample of the topic TYPE again on TYPEBack, disposals too, until its input ends.

#include <map>
#include <string>

#include "check.h"
#include "classic.h"
#include "extended.h"

namespace {

// Both ways could be wrong alike, so some members are also read by name.
void inspect(const tl_type *type, const void *data) {
    const std::string name = type->name;
    if (name == "interop::Collections") {
        auto &value = *static_cast<const interop_Collections *>(data);
        CHECK(value.grid[1][2] == 6 && value.corners[1].y == 2.0 && value.rows.buffer[2].buffer[1] == 3);
    } else if (name == "interop::Primitives") {
        auto &value = *static_cast<const interop_Primitives *>(data);
        CHECK(value.flag && value.i16 == INT16_MIN && value.u64 == UINT64_MAX && value.f64 == -1e300);
    } else if (name == "interop::Choices") {
        auto &value = *static_cast<const interop_Choices *>(data);
        CHECK(value.rights == (interop_READ | interop_ADMIN) && value.many.buffer[1]._u.point.x == -7);
    } else if (name == "interop::Optionals") {
        auto &value = *static_cast<const interop_Optionals *>(data);
        CHECK(!value.number && value.words == std::string("here") && value.point->y == 0.1);
    }
}

void pass_on(tl_handle reader, const tl_status *, void *context) {
    const tl_handle writer = *static_cast<tl_handle *>(context);
    const tl_type *type;
    tl_loan loan;
    OK(tl_get_type(reader, &type));
    tl_take(reader, nullptr, &loan);
    for (size_t i = 0; i < loan.count; i++) {
        const tl_sample &sample = *loan.samples[i];
        if (sample.valid_data) {
            inspect(type, sample.data);
            OK(tl_write(writer, sample.data));
        } else if (sample.change == TL_DISPOSED) {
            OK(tl_dispose(writer, sample.data));
        }
    }
    OK(tl_return_loan(&loan));
}

}  // namespace

int main(int argc, char **argv) {
    std::map<std::string, const tl_type *> types;
    for (auto type : {interop_Primitives_type(), interop_Collections_type(), interop_Choices_type(), interop_Maps_type(),
                      interop_Derived_type(), interop_TextKey_type(), interop_WideKey_type(), interop_Small_type(),
                      interop_Optionals_type(), interop_Growing_type(), interop_Changing_type(), interop_Layers_type(),
                      interop_NestedKey_type()}) {
        types[type->name] = type;
    }
    tl_handle participant, qos, topic, reader;
    std::map<std::string, tl_handle> writers;
    OK(tl_create_participant(static_cast<uint32_t>(atoi(argv[1])), TL_NONE, &participant));
    OK(tl_create_qos(&qos));
    OK(tl_qos_set(qos, TL_QOS_RELIABILITY, TL_RELIABLE));
    OK(tl_qos_set(qos, TL_QOS_HISTORY, TL_KEEP_ALL));
    OK(tl_qos_set(qos, TL_QOS_DATA_REPRESENTATION, atoi(argv[2]) == 1 ? TL_XCDR1 : TL_XCDR2));
    for (int i = 3; i < argc; i++) {
        const std::string name = argv[i];
        const tl_type *type = types.at("interop::" + name);
        OK(tl_create_topic(participant, type, (name + "Back").c_str(), qos, &topic));
        OK(tl_create_writer(participant, topic, TL_NONE, &writers[name]));
        OK(tl_wait_for_matches(writers[name], 1, PATIENCE));
        OK(tl_create_topic(participant, type, name.c_str(), qos, &topic));
        OK(tl_create_reader(participant, topic, TL_NONE, &reader));
        OK(tl_set_listener(reader, TL_DATA_AVAILABLE, pass_on, &writers[name]));
    }
    while (getchar() != EOF) continue;
    OK(tl_delete(participant));
    OK(tl_delete(qos));
}
