// A Fast DDS participant that the tests command. support/dds.py describes its input and output.
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#include <poll.h>

#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <iostream>
#include <thread>

#include "fastdds_json.hpp"
#include "readingTypeObject.h"

using namespace eprosima::fastdds::dds;
using eprosima::fastrtps::Duration_t;

struct Kind {
  TypeSupport support;
  Json (*print)(const void *);
  void (*parse)(const Json &, void *);
};

#define KIND(Type)                                                                           \
  {#Type,                                                                                    \
   {TypeSupport(new interop::Type##PubSubType()),                                            \
    [](const void *value) { return Json(*static_cast<const interop::Type *>(value)); },      \
    [](const Json &json, void *value) { json.get_to(*static_cast<interop::Type *>(value)); }}},
static std::map<std::string, Kind> kinds = {NLOHMANN_JSON_PASTE(KIND, Reading, Primitives, Collections, Choices, Maps,
                                                                Derived, TextKey, WideKey)};

static const Duration_t PATIENCE(40, 0);

static Duration_t milliseconds(int count) { return {count / 1000, static_cast<uint32_t>(count % 1000) * 1000000}; }

static void emit(const Json &event) { std::cout << event.dump() << '\n'; }

static void require(bool holds, const std::string &what) {
  if (!holds) throw std::runtime_error("cannot " + what);
}

template <typename Qos>
static Qos group_qos(const Json &wanted) {
  Qos qos;
  for (const auto &name : wanted.value("partitions", std::vector<std::string>())) qos.partition().push_back(name.c_str());
  return qos;
}

template <typename Qos>
static Qos endpoint_qos(const Json &wanted) {
  Qos qos;
  qos.data_sharing().off();
  qos.endpoint().history_memory_policy = eprosima::fastrtps::rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
  qos.resource_limits().max_samples = qos.resource_limits().max_instances = 0;
  qos.resource_limits().max_samples_per_instance = 0;
  qos.resource_limits().allocated_samples = 1;
  qos.reliability().kind = wanted.value("reliable", true) ? RELIABLE_RELIABILITY_QOS : BEST_EFFORT_RELIABILITY_QOS;
  qos.reliability().max_blocking_time = PATIENCE;
  qos.durability().kind = wanted.value("durable", false) ? TRANSIENT_LOCAL_DURABILITY_QOS : VOLATILE_DURABILITY_QOS;
  qos.history().kind = wanted.contains("depth") ? KEEP_LAST_HISTORY_QOS : KEEP_ALL_HISTORY_QOS;
  qos.history().depth = wanted.value("depth", 1);
  if (wanted.contains("deadline_ms")) qos.deadline().period = milliseconds(wanted["deadline_ms"]);
  if (wanted.contains("strength")) qos.ownership().kind = EXCLUSIVE_OWNERSHIP_QOS;
  if (wanted.contains("lease_ms")) {
    const std::string kind = wanted.value("liveliness", "automatic");
    qos.liveliness().kind = kind == "topic"         ? MANUAL_BY_TOPIC_LIVELINESS_QOS
                            : kind == "participant" ? MANUAL_BY_PARTICIPANT_LIVELINESS_QOS
                                                    : AUTOMATIC_LIVELINESS_QOS;
    qos.liveliness().lease_duration = milliseconds(wanted["lease_ms"]);
    qos.liveliness().announcement_period = milliseconds(wanted["lease_ms"].get<int>() / 4);
  }
  return qos;
}

class Endpoint {
 public:
  Endpoint(DomainParticipant &participant, const Json &command) : id(command["id"]), kind(kinds.at(command["type"])) {
    const std::string name = command["topic"];
    const Json &wanted = command["qos"];
    // A filter needs the type's description. Most programs are generated without one, and announce none.
    kind.support->auto_fill_type_object(wanted.contains("filter"));
    kind.support->auto_fill_type_information(wanted.contains("filter"));
    kind.support.register_type(&participant);
    auto *topic = dynamic_cast<Topic *>(participant.lookup_topicdescription(name));
    if (!topic) topic = participant.create_topic(name, kind.support.get_type_name(), TOPIC_QOS_DEFAULT);
    if (command["do"] == "writer") {
      auto qos = endpoint_qos<DataWriterQos>(wanted);
      qos.ownership_strength().value = wanted.value("strength", 0);
      qos.writer_data_lifecycle().autodispose_unregistered_instances = false;
      // Its default of 3 s makes each repair take that long.
      qos.reliable_writer_qos().times.heartbeatPeriod = milliseconds(50);
      writer = participant.create_publisher(group_qos<PublisherQos>(wanted))->create_datawriter(topic, qos);
    } else {
      TopicDescription *source = topic;
      if (wanted.contains("filter"))
        source = participant.create_contentfilteredtopic(name + std::to_string(id), topic, wanted["filter"], {});
      require(source, "create the filter");
      auto *subscriber = participant.create_subscriber(group_qos<SubscriberQos>(wanted));
      reader = subscriber->create_datareader(source, endpoint_qos<DataReaderQos>(wanted));
    }
    require(writer || reader, "create the endpoint");
  }

  void report() {
    for (SampleInfo info; reader;) {
      const auto value = new_value();
      if (reader->take_next_sample(value.get(), &info) != ReturnCode_t::RETCODE_OK) break;
      std::ostringstream instance;
      instance << info.instance_handle;
      Json event = {{"id", id}, {"instance", instance.str()}, {"change", "written"}};
      if (info.valid_data)
        event["value"] = kind.print(value.get());
      else
        event["change"] = info.instance_state == NOT_ALIVE_DISPOSED_INSTANCE_STATE ? "disposed" : "no_writers";
      emit(event);
    }
    if (Json now = read_status(); now != status) emit({{"id", id}, {"status", status = now}});
  }

  void obey(const Json &command) {
    const std::string action = command["do"];
    if (action == "close") {
      if (writer) const_cast<Publisher *>(writer->get_publisher())->delete_datawriter(writer);
      if (reader) const_cast<Subscriber *>(reader->get_subscriber())->delete_datareader(reader);
      return;
    }
    while (command.value("readers", 0) > read_status()["matched"])
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    for (const Json &json : command.value("values", Json::array())) {
      const auto value = new_value();
      kind.parse(json, value.get());
      const auto code = action == "write"     ? writer->write(value.get(), HANDLE_NIL)
                        : action == "dispose" ? writer->dispose(value.get(), HANDLE_NIL)
                                              : writer->unregister_instance(value.get(), HANDLE_NIL);
      require(code == ReturnCode_t::RETCODE_OK, action);
    }
    if (action == "acknowledged")
      require(writer->wait_for_acknowledgments(PATIENCE) == ReturnCode_t::RETCODE_OK, "get acknowledgements");
  }

 private:
  std::shared_ptr<void> new_value() {
    return {kind.support.create_data(), [this](void *value) { kind.support.delete_data(value); }};
  }

  Json read_status() {
    if (writer) {
      PublicationMatchedStatus matched;
      writer->get_publication_matched_status(matched);
      return {{"matched", matched.current_count}};
    }
    SubscriptionMatchedStatus matched;
    LivelinessChangedStatus liveliness;
    RequestedDeadlineMissedStatus deadlines;
    reader->get_subscription_matched_status(matched);
    reader->get_liveliness_changed_status(liveliness);
    reader->get_requested_deadline_missed_status(deadlines);
    return {{"matched", matched.current_count},
            {"alive", liveliness.alive_count},
            {"not_alive", liveliness.not_alive_count},
            {"deadlines_missed", deadlines.total_count}};
  }

  int id;
  Kind &kind;
  DataWriter *writer = nullptr;
  DataReader *reader = nullptr;
  Json status;
};

static DomainParticipant *join(int domain, int lease_ms) {
  auto udp = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
  udp->interfaceWhiteList.push_back("127.0.0.1");
  DomainParticipantQos qos;
  qos.transport().use_builtin_transports = false;
  qos.transport().user_transports.push_back(udp);
  auto &discovery = qos.wire_protocol().builtin.discovery_config;
  discovery.leaseDuration = milliseconds(lease_ms);
  discovery.leaseDuration_announcementperiod = milliseconds(500);
  return DomainParticipantFactory::get_instance()->create_participant(domain, qos);
}

int main(int count, char **arguments) {
  require(count == 3, "start without a domain and a lease");
  registerreadingTypes();
  std::ios::sync_with_stdio(false);
  DomainParticipant *participant = join(std::stoi(arguments[1]), std::stoi(arguments[2]));
  require(participant, "join the domain");
  std::map<int, Endpoint> endpoints;
  for (std::string line;;) {
    for (auto &entry : endpoints) entry.second.report();
    std::cout.flush();
    // A command is sent only once the last is done, so none waits in the stream's buffer.
    if (pollfd input = {0, POLLIN, 0}; poll(&input, 1, 10) == 0) continue;
    if (!std::getline(std::cin, line)) break;
    const Json command = Json::parse(line);
    const int id = command["id"];
    if (command["do"] == "writer" || command["do"] == "reader")
      endpoints.try_emplace(id, *participant, command);
    else
      endpoints.at(id).obey(command);
    if (command["do"] == "close") endpoints.erase(id);
    emit({{"done", command["do"]}});
  }
  participant->delete_contained_entities();
  DomainParticipantFactory::get_instance()->delete_participant(participant);
}
