// Fast DDS with data sharing, which is its shared memory without copies.

#include <fastdds/dds/core/LoanableSequence.hpp>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>

#include "pinging.h"

using namespace eprosima::fastdds::dds;
using eprosima::fastrtps::rtps::SerializedPayload_t;

static bool is_pinging;

// Loaned samples of a plain type are never serialized, so a call to do that fails the run.
struct Fixed : TopicDataType {
  explicit Fixed(int bytes) {
    setName(("Fixed" + std::to_string(bytes)).c_str());
    m_typeSize = bytes + 4;
    m_isGetKeyDefined = false;
  }
  bool serialize(void*, SerializedPayload_t*) override { return require(0, "write without a copy"), false; }
  bool deserialize(SerializedPayload_t*, void*) override { return require(0, "read without a copy"), false; }
  std::function<uint32_t()> getSerializedSizeProvider(void*) override {
    return [this] { return m_typeSize; };
  }
  void* createData() override { return malloc(m_typeSize); }
  void deleteData(void* data) override { free(data); }
  bool getKey(void*, InstanceHandle_t*, bool) override { return false; }
  bool is_bounded() const override { return true; }
  bool is_plain() const override { return true; }
};

struct Answerer : DataReaderListener {
  DataWriter* writer;

  Answerer(DomainParticipant* participant, int bytes) {
    TypeSupport type(new Fixed(bytes));
    type.register_type(participant);
    auto topic = [&](bool is_ping) {
      auto name = (is_ping ? "ping" : "pong") + std::to_string(bytes);
      return participant->create_topic(name, type.get_type_name(), TOPIC_QOS_DEFAULT);
    };
    DataWriterQos offered;
    offered.durability().kind = VOLATILE_DURABILITY_QOS;
    offered.data_sharing().on("");
    offered.resource_limits().extra_samples = 4;
    DataReaderQos requested;
    requested.reliability().kind = RELIABLE_RELIABILITY_QOS;
    requested.data_sharing().on("");
    writer = participant->create_publisher(PUBLISHER_QOS_DEFAULT)->create_datawriter(topic(is_pinging), offered);
    auto subscriber = participant->create_subscriber(SUBSCRIBER_QOS_DEFAULT);
    require(writer && subscriber->create_datareader(topic(!is_pinging), requested, this), "make endpoints");
  }

  void send_one() {
    void* sample;
    require(writer->loan_sample(sample) == ReturnCode_t::RETCODE_OK, "get a loan");
    *static_cast<uint32_t*>(sample) = 1;
    require(writer->write(sample), "write");
  }

  void on_data_available(DataReader* reader) override {
    LoanableSequence<uint32_t> samples;
    SampleInfoSeq infos;
    while (reader->take(samples, infos, 1) == ReturnCode_t::RETCODE_OK) {
      bool has_data = infos[0].valid_data;
      reader->return_loan(samples, infos);
      if (!has_data || is_ended) continue;
      if (is_pinging) note_pong();
      send_one();
    }
  }
};

int main(int count, char** arguments) {
  is_pinging = count == 6;
  if (!is_pinging) survive_to_clean_up();
  auto factory = DomainParticipantFactory::get_instance();
  auto participant = factory->create_participant(0, PARTICIPANT_QOS_DEFAULT, nullptr, StatusMask::none());
  require(participant != nullptr, "join the domain");
  if (is_pinging) {
    auto answerer = new Answerer(participant, atoi(arguments[5]));
    PublicationMatchedStatus matched;
    while (answerer->writer->get_publication_matched_status(matched), matched.current_count == 0) usleep(10000);
    sleep(1);  // The other side matches in its own time.
    answerer->send_one();
    report_for(atof(arguments[2]));
    usleep(50000);
  } else {
    for (int bytes : {SMALL_BYTES, LARGE_BYTES}) new Answerer(participant, bytes);
    while (!is_ended) usleep(50000);
  }
  participant->delete_contained_entities();
  return factory->delete_participant(participant) != ReturnCode_t::RETCODE_OK;
}
