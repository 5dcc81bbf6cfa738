/* A Cyclone DDS application on what idlc makes of idl/trunkline.idl.
 *
 * plain_cyclone DOMAIN   answers each envelope on the topic "questions" with one on "answers", in upper case and with
 *                        the same properties. It prints "ready", and then each announced broker's name. */

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "dds/dds.h"
#include "trunkline.h"

static dds_entity_t checked(dds_entity_t result) {
  if (result < 0) {
    fprintf(stderr, "%s\n", dds_strretcode(result));
    exit(1);
  }
  return result;
}

static void answer(dds_entity_t writer, trunkline_Envelope *question) {
  for (uint32_t at = 0; at < question->body._length; at++) {
    question->body._buffer[at] = (uint8_t)toupper(question->body._buffer[at]);
  }
  trunkline_Envelope reply = {.body_kind = trunkline_BODY_TEXT, .body = question->body, .properties = question->properties};
  checked(dds_write(writer, &reply));
}

int main(int count, char **arguments) {
  if (count != 2) return 2;
  dds_entity_t participant = checked(dds_create_participant((dds_domainid_t)atoi(arguments[1]), NULL, NULL));
  dds_qos_t *qos = dds_create_qos();
  dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, DDS_SECS(10));
  dds_qset_history(qos, DDS_HISTORY_KEEP_ALL, 0);
  dds_entity_t questions = checked(dds_create_topic(participant, &trunkline_Envelope_desc, "jms/topic/questions", NULL, NULL));
  dds_entity_t answers = checked(dds_create_topic(participant, &trunkline_Envelope_desc, "jms/topic/answers", NULL, NULL));
  dds_entity_t brokers = checked(dds_create_topic(participant, &trunkline_Announcement_desc, "jms/brokers", NULL, NULL));
  dds_entity_t reader = checked(dds_create_reader(participant, questions, qos, NULL));
  dds_entity_t writer = checked(dds_create_writer(participant, answers, qos, NULL));
  dds_qset_durability(qos, DDS_DURABILITY_TRANSIENT_LOCAL);
  dds_entity_t directory = checked(dds_create_reader(participant, brokers, qos, NULL));
  setvbuf(stdout, NULL, _IOLBF, 0);
  puts("ready");
  for (;; dds_sleepfor(DDS_MSECS(10))) {
    void *sample = NULL;
    dds_sample_info_t info;
    if (checked(dds_take(reader, &sample, &info, 1, 1)) == 1) {
      if (info.valid_data) answer(writer, sample);
      dds_return_loan(reader, &sample, 1);
    }
    sample = NULL;
    if (checked(dds_take(directory, &sample, &info, 1, 1)) == 1) {
      if (info.valid_data) puts(((trunkline_Announcement *)sample)->name);
      dds_return_loan(directory, &sample, 1);
    }
  }
}
