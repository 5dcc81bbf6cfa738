// A Cyclone DDS application with no HLA code, on the IDL that `trunkline hla idl` prints. It prints what it reads,
// and answers each distress signal with a tanker and a signal of its own.
#include <stdio.h>
#include <stdlib.h>

#include "dds/dds.h"
#include "harbour.h"

static dds_entity_t participant;

static dds_entity_t endpoint(const char *path, const dds_topic_descriptor_t *type, bool writes) {
  char name[128];
  snprintf(name, sizeof name, "hla/Harbour/%s", path);
  dds_qos_t *qos = dds_create_qos();
  dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, DDS_SECS(10));
  dds_qset_history(qos, DDS_HISTORY_KEEP_ALL, 0);
  dds_qset_ignorelocal(qos, DDS_IGNORELOCAL_PARTICIPANT);
  dds_entity_t topic = dds_create_topic(participant, type, name, NULL, NULL);
  dds_entity_t made =
      writes ? dds_create_writer(participant, topic, qos, NULL) : dds_create_reader(participant, topic, qos, NULL);
  if (made < 0) exit(1);
  while ((writes ? dds_get_matched_subscriptions : dds_get_matched_publications)(made, NULL, 0) < 1)
    dds_sleepfor(DDS_MSECS(10));
  return made;
}

// The sample is on loan for ever, which is short here.
static void *take(dds_entity_t reader) {
  void *sample = NULL;
  dds_sample_info_t info;
  if (dds_take(reader, &sample, &info, 1, 1) != 1) return NULL;
  if (info.instance_state == DDS_IST_NOT_ALIVE_DISPOSED) puts("disposed");
  return info.valid_data ? sample : NULL;
}

int main(int count, char **arguments) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  participant = dds_create_participant(atoi(arguments[count - 1]), NULL, NULL);
  dds_entity_t loads = endpoint("objects/Vessel/Tanker/Load", &hla_objects_Vessel_Tanker_Load_desc, false);
  dds_entity_t papers = endpoint("objects/Vessel/Tanker/Papers", &hla_objects_Vessel_Tanker_Papers_desc, false);
  dds_entity_t tracks = endpoint("objects/Chart/Track", &hla_objects_Chart_Track_desc, false);
  dds_entity_t calls = endpoint("interactions/Signal/Distress", &hla_interactions_Signal_Distress_desc, false);
  dds_entity_t own_load = endpoint("objects/Vessel/Tanker/Load", &hla_objects_Vessel_Tanker_Load_desc, true);
  dds_entity_t own_signal = endpoint("interactions/Signal", &hla_interactions_Signal_desc, true);
  puts("ready");
  for (;; dds_sleepfor(DDS_MSECS(10))) {
    hla_objects_Vessel_Tanker_Load *load = take(loads);
    if (load && load->value._d == hla_types_Cargo_Gas)
      printf("%s has %g l of gas\n", load->instance, load->value._u.Litres);
    hla_objects_Vessel_Tanker_Papers *paper = take(papers);
    if (paper)
      printf("%s from %s, %ld t, says %s\n", paper->value.Sign, paper->value.Country, paper->value.Tonnes,
             paper->hla_federate);
    hla_objects_Chart_Track *track = take(tracks);
    if (track) printf("%u point at %g\n", track->value._length, track->value._buffer[0].Longitude);
    hla_interactions_Signal_Distress *call = take(calls);
    if (call) {
      printf("%u aboard%s\n", *call->Aboard, call->Where ? "" : ", nobody knows where");
      hla_types_Load boxes = {._d = hla_types_Cargo_Boxes, ._u.Count = 258};
      dds_write(own_load, &(hla_objects_Vessel_Tanker_Load){.instance = "rescue", .value = boxes});
      dds_write(own_signal, &(hla_interactions_Signal){.Text = "hi"});
    }
  }
}
