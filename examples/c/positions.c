/* Writes two positions, and reads the one that passes a filter. */

#include <stdio.h>
#include <stdlib.h>

#include "fleet.h"

static void must(tl_result result) {
    if (result != TL_OK) {
        fprintf(stderr, "error: %s\n", tl_last_error());
        exit(1);
    }
}

int main(int argc, char **argv) {
    tl_handle participant, qos, topic, fast, reader, writer;
    must(tl_create_participant(argc > 1 ? (uint32_t)atoi(argv[1]) : 0, TL_NONE, &participant));
    must(tl_create_qos(&qos));
    must(tl_qos_set(qos, TL_QOS_RELIABILITY, TL_RELIABLE));
    must(tl_create_topic(participant, fleet_Position_type(), "Positions", qos, &topic));

    const char *limit = "10";
    must(tl_create_filtered_topic(topic, "Fast", "speed > %0", &limit, 1, &fast));
    must(tl_create_reader(participant, fast, TL_NONE, &reader));
    must(tl_create_writer(participant, topic, TL_NONE, &writer));
    must(tl_wait_for_matches(writer, 1, TL_SECONDS(5)));
    must(tl_write(writer, &(fleet_Position){.vehicle = "tram 2", .speed = 4}));
    must(tl_write(writer, &(fleet_Position){.vehicle = "bus 7", .speed = 12.5}));

    tl_loan loan;
    must(tl_wait_for_samples(reader, TL_NOT_READ, TL_SECONDS(5)));
    must(tl_take(reader, NULL, &loan));
    for (size_t i = 0; i < loan.count; i++) {
        const fleet_Position *position = loan.samples[i]->data;
        if (loan.samples[i]->valid_data) printf("%s goes %g\n", position->vehicle, position->speed);
    }
    must(tl_return_loan(&loan));
    must(tl_delete(qos));
    must(tl_delete(participant));
    return 0;
}
