/* Cyclone DDS over iceoryx. The subscriber starts iceoryx's daemon, with the configuration that ROUDI_CONFIG names. */

#include <dds/dds.h>
#include <dds/ddsc/dds_loan_api.h>
#include <dds/ddsi/ddsi_serdata.h>

#include "fixed.h"
#include "pinging.h"

static int is_pinging;

static void send_one(dds_entity_t writer) {
  void *sample;
  require(dds_loan_sample(writer, &sample) == 0, "get a loan");
  *(uint32_t *)sample = 1;
  require(dds_write(writer, sample) == 0, "write");
}

/* `dds_take` would copy the sample out of shared memory. */
static void answer(dds_entity_t reader, void *writer) {
  struct ddsi_serdata *sample;
  dds_sample_info_t info;
  while (dds_takecdr(reader, &sample, 1, &info, DDS_ANY_STATE) > 0) {
    require(!info.valid_data || sample->iox_chunk, "get a sample through shared memory");
    ddsi_serdata_unref(sample);
    if (!info.valid_data || is_ended) continue;
    if (is_pinging) note_pong();
    send_one((dds_entity_t)(intptr_t)writer);
  }
}

static dds_entity_t join(dds_entity_t participant, int bytes) {
  const dds_topic_descriptor_t *type = bytes == SMALL_BYTES ? &Small_desc : &Large_desc;
  dds_qos_t *qos = dds_create_qos();
  dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, DDS_SECS(10));
  dds_entity_t topics[2];
  for (int index = 0; index < 2; index++) {
    char name[32];
    snprintf(name, sizeof name, "%s%d", index == is_pinging ? "pong" : "ping", bytes);
    topics[index] = dds_create_topic(participant, type, name, qos, NULL);
  }
  dds_entity_t writer = dds_create_writer(participant, topics[0], qos, NULL);
  dds_listener_t *listener = dds_create_listener((void *)(intptr_t)writer);
  dds_lset_data_available(listener, answer);
  require(writer > 0 && dds_create_reader(participant, topics[1], qos, listener) > 0, "make endpoints");
  return writer;
}

int main(int count, char **arguments) {
  is_pinging = count == 6;
  if (!is_pinging) {
    survive_to_clean_up();
    if (fork_dependant() == 0) {
      /* The last round's daemon may still be ending. */
      const char *config = getenv("ROUDI_CONFIG");
      execlp("flock", "flock", "--no-fork", config, "iox-roudi", "--config-file", config, (char *)NULL);
      require(0, "start iox-roudi");
    }
  }
  dds_entity_t participant = dds_create_participant(0, NULL, NULL);
  require(participant > 0, "join the domain");
  if (is_pinging) {
    dds_entity_t writer = join(participant, atoi(arguments[5]));
    dds_publication_matched_status_t matched = {0};
    while (dds_get_publication_matched_status(writer, &matched) == 0 && matched.current_count == 0) usleep(10000);
    sleep(1); /* iceoryx has a discovery of its own. */
    send_one(writer);
    report_for(atof(arguments[2]));
  } else {
    join(participant, SMALL_BYTES);
    join(participant, LARGE_BYTES);
    while (!is_ended) usleep(50000);
  }
  return dds_delete(participant) != 0;
}
