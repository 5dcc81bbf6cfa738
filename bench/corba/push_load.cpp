// One supplier pushes to a channel, which pushes to several consumers. Each is a process with its own omniORB.
//   usage: push_load CHANNEL_URI CONSUMERS WARM_UP_SECONDS SECONDS
// Like the other generators, it prints a line when it starts to measure and another with the figures. An event counts
// once every consumer has had it. One that is lost, repeated or out of order fails the run.

#include <COS/CosEventChannelAdmin.hh>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

constexpr int CONSUMERS_MAX = 100;
constexpr int BODY_BYTES = 128;
// How far the supplier may be ahead of the slowest consumer. omniEvents drops events beyond 1,023.
constexpr long WINDOW = 500;
constexpr double STALL_SECONDS_MAX = 20;

struct Shared {
  struct alignas(64) Counter : std::atomic<long> {};
  Counter received[CONSUMERS_MAX];
  std::atomic<int> connected;
};

[[noreturn]] void fail(const char* reason) {
  std::fprintf(stderr, "error: %s\n", reason);
  std::_Exit(1);
}

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

template <class Condition>
void wait_until(Condition holds, const char* failure) {
  for (double end = now() + STALL_SECONDS_MAX; !holds(); usleep(1000)) {
    if (now() > end) fail(failure);
  }
}

struct Consumer : POA_CosEventComm::PushConsumer {
  std::atomic<long>& received;

  explicit Consumer(std::atomic<long>& counter) : received(counter) {}

  void push(const CORBA::Any& event) override {
    const char* text = nullptr;
    if (!(event >>= text) || std::atol(text) != received++) fail("an event was lost, repeated or overtaken");
  }

  void disconnect_push_consumer() override { fail("a consumer was disconnected"); }
};

CORBA::ORB_ptr start_orb() {
  // With one thread for a connection, omniORB does not watch it during each call, and is at its fastest.
  const char* options[][2] = {
      {"endPoint", "giop:tcp:127.0.0.1:"}, {"maxServerThreadPerConnection", "1"}, {nullptr, nullptr}};
  int count = 0;
  return CORBA::ORB_init(count, nullptr, "omniORB4", options);
}

CosEventChannelAdmin::EventChannel_ptr channel_at(CORBA::ORB_ptr orb, const char* uri) {
  return CosEventChannelAdmin::EventChannel::_narrow(orb->string_to_object(uri));
}

void consume(const char* uri, Shared& shared, int number) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  auto orb = start_orb();
  PortableServer::POA::_narrow(orb->resolve_initial_references("RootPOA"))->the_POAManager()->activate();
  Consumer consumer(shared.received[number]);
  channel_at(orb, uri)->for_consumers()->obtain_push_supplier()->connect_push_consumer(consumer._this());
  shared.connected++;
  orb->run();
}

void supply(const char* uri, Shared& shared, int consumers, double warm_up_seconds, double seconds) {
  auto proxy = channel_at(start_orb(), uri)->for_suppliers()->obtain_push_consumer();
  proxy->connect_push_supplier(CosEventComm::PushSupplier::_nil());
  wait_until([&] { return shared.connected == consumers; }, "the consumers did not connect");
  auto delivered = [&] { return std::min_element(shared.received, shared.received + consumers)->load(); };
  long sent = 0;
  auto run_for = [&](double period) {
    for (double end = now() + period; now() < end; sent++) {
      wait_until([&] { return sent - delivered() < WINDOW; }, "the channel stood still");
      std::string text = std::to_string(sent);
      text.resize(BODY_BYTES, ' ');
      CORBA::Any event;
      event <<= text.c_str();
      proxy->push(event);
    }
  };
  run_for(warm_up_seconds);
  std::puts("measuring");
  std::fflush(stdout);
  double start = now();
  long before = delivered();
  run_for(seconds);
  std::printf("messages=%ld seconds=%f\n", delivered() - before, now() - start);
  std::fflush(stdout);
  wait_until([&] { return delivered() == sent; }, "the last events did not arrive");
}

}  // namespace

int main(int count, char** arguments) try {
  int consumers = count == 5 ? std::atoi(arguments[2]) : 0;
  if (consumers < 1 || consumers > CONSUMERS_MAX) fail("usage: push_load CHANNEL_URI CONSUMERS WARM_UP_SECONDS SECONDS");
  void* memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail("there is no shared memory");
  auto& shared = *new (memory) Shared();
  for (int number = 0; number < consumers; number++) {
    if (fork() == 0) {
      consume(arguments[1], shared, number);
      return 0;
    }
  }
  supply(arguments[1], shared, consumers, std::atof(arguments[3]), std::atof(arguments[4]));
  std::_Exit(0);
} catch (const CORBA::Exception& exception) {
  fail(exception._name());
}
