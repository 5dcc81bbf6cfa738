// Fast DDS, used as rmw_fastrtps uses it. support/ros.py describes its input and output.
#include <fastcdr/Cdr.h>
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
#include <nlohmann/json.hpp>
#include <thread>

using namespace eprosima::fastdds::dds;
using eprosima::fastcdr::Cdr;
using Json = nlohmann::json;
using Texts = std::vector<std::string>;
namespace rtps = eprosima::fastrtps::rtps;

static const std::string STRING = "std_msgs::msg::dds_::String_", SERVICE = "rcl_interfaces::srv::dds_::ListParameters_";
static const uint32_t SAMPLE_BYTES = 4096;

// A sample is the function that writes or reads its members.
using Members = std::function<void(Cdr &)>;

struct Streamed : TopicDataType {
  explicit Streamed(const std::string &name) {
    setName(name.c_str());
    m_typeSize = SAMPLE_BYTES;
    m_isGetKeyDefined = false;
    auto_fill_type_object(false);
    auto_fill_type_information(false);
  }
  bool serialize(void *members, rtps::SerializedPayload_t *payload) override {
    eprosima::fastcdr::FastBuffer buffer(reinterpret_cast<char *>(payload->data), payload->max_size);
    Cdr cdr(buffer, Cdr::DEFAULT_ENDIAN, Cdr::DDS_CDR);
    (*static_cast<Members *>(members))(cdr.serialize_encapsulation());
    payload->length = cdr.getSerializedDataLength();
    return true;
  }
  bool deserialize(rtps::SerializedPayload_t *payload, void *members) override {
    eprosima::fastcdr::FastBuffer buffer(reinterpret_cast<char *>(payload->data), payload->length);
    Cdr cdr(buffer, Cdr::DEFAULT_ENDIAN, Cdr::DDS_CDR);
    (*static_cast<Members *>(members))(cdr.read_encapsulation());
    return true;
  }
  std::function<uint32_t()> getSerializedSizeProvider(void *) override {
    return [] { return SAMPLE_BYTES; };
  }
  void *createData() override { return new Members; }
  void deleteData(void *members) override { delete static_cast<Members *>(members); }
  bool getKey(void *, rtps::InstanceHandle_t *, bool) override { return false; }
};

static void emit(const Json &event) { std::cout << event.dump() << std::endl; }

static bool take(DataReader *reader, SampleInfo &info, Members members) {
  return reader->take_next_sample(&members, &info) == ReturnCode_t::RETCODE_OK && info.valid_data;
}

class Node {
 public:
  Node(int domain, bool is_humble) : is_humble(is_humble) {
    auto udp = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
    udp->interfaceWhiteList.push_back("127.0.0.1");
    DomainParticipantQos qos;
    qos.transport().use_builtin_transports = false;
    qos.transport().user_transports.push_back(udp);
    qos.user_data().data_vec(bytes("enclave=/;"));
    participant = DomainParticipantFactory::get_instance()->create_participant(domain, qos);
    auto *graph = reader("ros_discovery_info", "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_", "latched");
    jobs.push_back([=](SampleInfo &info) { take(graph, info, [=](Cdr &cdr) { list_nodes(cdr); }); });
  }

  void spin() {
    SampleInfo info;
    for (auto &job : jobs) job(info);
  }

  void obey(std::istringstream command) {
    std::string action, name, profile, text;
    int readers;
    std::getline(command >> action >> name >> profile >> readers >> std::ws, text);
    if (action == "advertise") {
      publishers[name] = writer("rt" + name, STRING, profile);
    } else if (action == "publish") {
      for (PublicationMatchedStatus matched; matched.current_count < readers; std::this_thread::yield())
        publishers.at(name)->get_publication_matched_status(matched);
      Members members = [&](Cdr &cdr) { cdr << text; };
      publishers.at(name)->write(&members);
    } else if (action == "subscribe") {
      jobs.push_back([source = reader("rt" + name, STRING, profile)](SampleInfo &info) {
        if (std::string text; take(source, info, [&](Cdr &cdr) { cdr >> text; })) emit({{"heard", text}});
      });
    } else {
      auto *replies = writer("rr" + name + "Reply", SERVICE + "Response_", profile);
      auto *requests = reader("rq" + name + "Request", SERVICE + "Request_", profile);
      jobs.push_back([=](SampleInfo &info) { answer(requests, replies, info); });
    }
    emit({{"done", action}});
  }

 private:
  static std::vector<rtps::octet> bytes(const std::string &text) { return {text.begin(), text.end()}; }

  static void answer(DataReader *requests, DataWriter *replies, SampleInfo &info) {
    Texts prefixes;
    uint64_t depth = 0;
    if (!take(requests, info, [&](Cdr &cdr) { cdr >> prefixes >> depth; })) return;
    emit({{"asked", depth}});
    const auto reply = [&](rtps::GUID_t client, const std::string &name) {
      rtps::WriteParams parameters;
      parameters.related_sample_identity().writer_guid(client).sequence_number(info.sample_identity.sequence_number());
      Members members = [&](Cdr &cdr) { cdr << Texts{name} << prefixes; };
      replies->write(&members, parameters);
    };
    if (depth == 1) reply(replies->guid(), "for another client");
    if (depth != 0) reply(info.related_sample_identity.writer_guid(), std::to_string(depth));
  }

  void list_nodes(Cdr &cdr) const {
    const auto count = [&](size_t item_bytes) {
      uint32_t items;
      cdr >> items;
      cdr.jump(items * item_bytes);
      return items;
    };
    const size_t gid_bytes = is_humble ? 24 : 16;
    cdr.jump(gid_bytes);
    Json nodes = Json::array();
    for (uint32_t left = count(0); left > 0; left--) {
      std::string space, name;
      cdr >> space >> name;
      nodes.push_back({space, name, count(gid_bytes), count(gid_bytes)});
    }
    emit({{"nodes", nodes}});
  }

  Topic *topic(const std::string &name, const std::string &type) {
    if (participant->find_type(type).empty()) TypeSupport(new Streamed(type)).register_type(participant);
    auto *known = dynamic_cast<Topic *>(participant->lookup_topicdescription(name));
    return known ? known : participant->create_topic(name, type, TOPIC_QOS_DEFAULT);
  }

  template <typename Qos>
  Qos policies(const std::string &profile) const {
    Qos qos;
    qos.data_sharing().off();
    qos.endpoint().history_memory_policy = rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
    qos.reliability().kind = profile == "sensor" ? BEST_EFFORT_RELIABILITY_QOS : RELIABLE_RELIABILITY_QOS;
    qos.durability().kind = profile == "latched" ? TRANSIENT_LOCAL_DURABILITY_QOS : VOLATILE_DURABILITY_QOS;
    qos.history().depth = profile == "latched" ? 1 : 10;
    if (!is_humble) qos.user_data().data_vec(bytes("typehash=RIHS01_" + std::string(64, '0') + ";"));
    return qos;
  }

  DataWriter *writer(const std::string &name, const std::string &type, const std::string &profile) {
    auto qos = policies<DataWriterQos>(profile);
    // Its default of 3 s makes each repair take that long.
    qos.reliable_writer_qos().times.heartbeatPeriod = {0, 50'000'000};
    return participant->create_publisher(PUBLISHER_QOS_DEFAULT)->create_datawriter(topic(name, type), qos);
  }

  DataReader *reader(const std::string &name, const std::string &type, const std::string &profile) {
    auto *subscriber = participant->create_subscriber(SUBSCRIBER_QOS_DEFAULT);
    return subscriber->create_datareader(topic(name, type), policies<DataReaderQos>(profile));
  }

  bool is_humble;
  DomainParticipant *participant;
  std::map<std::string, DataWriter *> publishers;
  std::vector<std::function<void(SampleInfo &)>> jobs;
};

int main(int, char **arguments) {
  std::ios::sync_with_stdio(false);
  Node node(std::stoi(arguments[1]), arguments[2] == std::string("humble"));
  for (std::string line;;) {
    node.spin();
    // A command is sent only once the last is done, so none waits in the stream's buffer.
    if (pollfd input = {0, POLLIN, 0}; poll(&input, 1, 2) == 0) continue;
    if (!std::getline(std::cin, line)) return 0;
    node.obey(std::istringstream(line));
  }
}
