// Cyclone DDS, used as rmw_cyclonedds uses it. support/ros.py describes its input and output.
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dds/dds.h"
#include "ros.h"

#define ENDPOINTS_MAX 16
#define TEXT_BYTES 256
#define SAME(left, right) (strcmp(left, right) == 0)

typedef struct endpoint {
  char topic[TEXT_BYTES];
  dds_entity_t entity;
  // Only a reader has one. A service's writer comes just before its reader.
  void (*handle)(const struct endpoint *, const void *sample);
} endpoint;

static endpoint endpoints[ENDPOINTS_MAX];
static int endpoint_count;
static dds_entity_t participant;
static const char *release;

static void add(const char *pattern, const char *name, const dds_topic_descriptor_t *type, const char *profile,
                void (*handle)(const endpoint *, const void *)) {
  endpoint *added = &endpoints[endpoint_count++];
  snprintf(added->topic, TEXT_BYTES, pattern, name);
  const bool is_graph = SAME(added->topic, "ros_discovery_info"), is_latched = SAME(profile, "latched");
  dds_topic_descriptor_t announced = *type;
  if (is_graph) announced.m_typename = "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_";
  if (!SAME(release, "typed")) *(uint32_t *)&announced.m_flagset &= ~DDS_TOPIC_XTYPES_METADATA;
  const dds_entity_t topic = dds_create_topic(participant, &announced, added->topic, NULL, NULL);

  dds_qos_t *qos = dds_create_qos();
  dds_qset_reliability(qos, SAME(profile, "sensor") ? DDS_RELIABILITY_BEST_EFFORT : DDS_RELIABILITY_RELIABLE, DDS_SECS(40));
  dds_qset_durability(qos, is_latched ? DDS_DURABILITY_TRANSIENT_LOCAL : DDS_DURABILITY_VOLATILE);
  dds_qset_history(qos, DDS_HISTORY_KEEP_LAST, is_latched ? 1 : 10);
  dds_qset_writer_data_lifecycle(qos, false);
  dds_qset_data_representation(qos, 1, (dds_data_representation_id_t[]){DDS_DATA_REPRESENTATION_XCDR1});
  char hash[TEXT_BYTES];
  if (SAME(release, "jazzy")) dds_qset_userdata(qos, hash, sprintf(hash, "typehash=RIHS01_%064d;", 0));
  added->handle = handle;
  added->entity = (handle ? dds_create_reader : dds_create_writer)(participant, topic, qos, NULL);
  if (added->entity < 0) DDS_FATAL("cannot create an endpoint of %s: %s\n", added->topic, dds_strretcode(topic));
  dds_delete_qos(qos);
}

static void hear(const endpoint *reader, const void *sample) {
  printf("{\"heard\": \"%s\"}\n", ((const std_msgs_msg_dds__String_ *)sample)->data);
}

static void reply(dds_entity_t writer, const rcl_interfaces_srv_dds__ListParameters_Request_ *request, uint64_t client,
                  char *name) {
  rcl_interfaces_srv_dds__ListParameters_Response_ response = {client, request->seq, {{1, 1, &name}, request->prefixes}};
  dds_write(writer, &response);
}

static void answer(const endpoint *reader, const void *sample) {
  const rcl_interfaces_srv_dds__ListParameters_Request_ *request = sample;
  char depth[TEXT_BYTES];
  sprintf(depth, "%" PRIu64, request->depth);
  printf("{\"asked\": %s}\n", depth);
  if (request->depth == 1) reply(reader[-1].entity, request, request->guid ^ 1, "for another client");
  if (request->depth != 0) reply(reader[-1].entity, request, request->guid, depth);
}

static void list_nodes(const endpoint *reader, const void *sample) {
  // In memory, the two releases' nodes differ only in what their lists point to.
  const void *list = SAME(release, "humble") ? (const void *)&((const humble_Entities *)sample)->node_entities_info_seq
                                             : &((const jazzy_Entities *)sample)->node_entities_info_seq;
  const dds_sequence_jazzy_Node *nodes = list;
  printf("{\"nodes\": [");
  for (const jazzy_Node *node = nodes->_buffer; node < nodes->_buffer + nodes->_length; node++)
    printf("%s[\"%s\", \"%s\", %u, %u]", node == nodes->_buffer ? "" : ", ", node->node_namespace, node->node_name,
           node->reader_gid_seq._length, node->writer_gid_seq._length);
  printf("]}\n");
}

static void publish(const char *name, int readers, char *text) {
  const endpoint *writer = endpoints;
  while (writer->handle || !SAME(writer->topic + strlen("rt"), name)) writer++;
  while (dds_get_matched_subscriptions(writer->entity, NULL, 0) < readers) dds_sleepfor(DDS_MSECS(1));
  dds_write(writer->entity, &(std_msgs_msg_dds__String_){text});
}

static void obey(const char *line) {
  char action[TEXT_BYTES], name[TEXT_BYTES], profile[TEXT_BYTES], text[TEXT_BYTES];
  int readers;
  if (sscanf(line, "%s %s %s %d %[^\n]", action, name, profile, &readers, text) != 5) DDS_FATAL("not a command\n");
  if (SAME(action, "publish")) {
    publish(name, readers, text);
  } else if (SAME(action, "serve")) {
    add("rr%sReply", name, &rcl_interfaces_srv_dds__ListParameters_Response__desc, profile, NULL);
    add("rq%sRequest", name, &rcl_interfaces_srv_dds__ListParameters_Request__desc, profile, answer);
  } else {
    add("rt%s", name, &std_msgs_msg_dds__String__desc, profile, SAME(action, "subscribe") ? hear : NULL);
  }
  printf("{\"done\": \"%s\"}\n", action);
}

static void spin(void) {
  for (const endpoint *reader = endpoints; reader < endpoints + endpoint_count; reader++) {
    dds_sample_info_t info;
    for (void *sample = NULL; reader->handle && dds_take(reader->entity, &sample, &info, 1, 1) > 0; sample = NULL) {
      if (info.valid_data) reader->handle(reader, sample);
      dds_return_loan(reader->entity, &sample, 1);
    }
  }
}

int main(int count, char **arguments) {
  setenv("CYCLONEDDS_URI",
         "<General><Interfaces><NetworkInterface address=\"127.0.0.1\"/></Interfaces></General>"
         "<Discovery><ParticipantIndex>auto</ParticipantIndex></Discovery>",
         true);
  setlinebuf(stdout);
  release = arguments[2];
  dds_qos_t *qos = dds_create_qos();
  dds_qset_userdata(qos, "enclave=/;", strlen("enclave=/;"));
  participant = dds_create_participant(atoi(arguments[1]), qos, NULL);
  add("%s", "ros_discovery_info", SAME(release, "humble") ? &humble_Entities_desc : &jazzy_Entities_desc, "latched",
      list_nodes);
  for (char line[TEXT_BYTES];; spin()) {
    // A command is sent only once the last is done, so none waits in the stream's buffer.
    if (poll(&(struct pollfd){0, POLLIN}, 1, 2) == 0) continue;
    if (!fgets(line, sizeof line, stdin)) return dds_delete(participant);
    obey(line);
  }
}
