// What src/member.rs does, on Cyclone DDS. Usage: member member INDEX COUNT

#include <dds/dds.h>
#include <stdio.h>
#include <stdlib.h>

#include "reading.h"

enum { DOMAIN = 1, EACH = 10 };

static dds_return_t checked(dds_return_t result) {
  if (result < 0) {
    fprintf(stderr, "error: %s\n", dds_strretcode(result));
    exit(1);
  }
  return result;
}

static dds_entity_t topic(dds_entity_t participant, const dds_qos_t *qos, int number) {
  char name[32];
  snprintf(name, sizeof name, "readings%d", number);
  return checked(dds_create_topic(participant, &Reading_desc, name, qos, NULL));
}

static int is_matched(const dds_entity_t *writers, const dds_entity_t *readers) {
  int all = 1;
  // Every status is read, because that is what clears its trigger.
  for (int i = 0; i < EACH; i++) {
    dds_publication_matched_status_t publication;
    dds_subscription_matched_status_t subscription;
    checked(dds_get_publication_matched_status(writers[i], &publication));
    checked(dds_get_subscription_matched_status(readers[i], &subscription));
    all &= publication.current_count >= EACH && subscription.current_count >= EACH;
  }
  return all;
}

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  const int index = atoi(argv[2]), count = atoi(argv[3]);
  setvbuf(stdout, NULL, _IOLBF, 0);
  puts("ready");
  getchar();

  const dds_entity_t participant = checked(dds_create_participant(DOMAIN, NULL, NULL));
  const dds_entity_t waitset = checked(dds_create_waitset(participant));
  dds_qos_t *qos = dds_create_qos();
  dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, DDS_MSECS(100));
  dds_entity_t writers[EACH], readers[EACH];
  for (int i = 0; i < EACH; i++) {
    writers[i] = checked(dds_create_writer(participant, topic(participant, qos, (index + i) % count), NULL, NULL));
    readers[i] = checked(dds_create_reader(participant, topic(participant, qos, (index + i + EACH) % count), NULL, NULL));
    checked(dds_set_status_mask(writers[i], DDS_PUBLICATION_MATCHED_STATUS));
    checked(dds_set_status_mask(readers[i], DDS_SUBSCRIPTION_MATCHED_STATUS));
    checked(dds_waitset_attach(waitset, writers[i], 0));
    checked(dds_waitset_attach(waitset, readers[i], 0));
  }
  while (!is_matched(writers, readers)) {
    if (checked(dds_waitset_wait(waitset, NULL, 0, DDS_SECS(120))) == 0) checked(DDS_RETCODE_TIMEOUT);
  }
  puts("matched");
  while (getchar() != EOF) {}
  return 0;
}
