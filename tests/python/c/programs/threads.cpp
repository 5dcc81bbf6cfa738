// Handles that are deleted while other threads and listeners use them.

#include <atomic>
#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "check.h"
#include "reading.h"

int main(int, char **argv) {
    tl_handle participant, topic, writer, reader, wait_set;
    OK(tl_create_participant(static_cast<uint32_t>(atoi(argv[1])), TL_NONE, &participant));
    OK(tl_create_topic(participant, interop_Reading_type(), "T", TL_NONE, &topic));
    OK(tl_create_writer(participant, topic, TL_NONE, &writer));
    auto writing = std::async(std::launch::async, [=] {
        const interop_Reading value = {1, 2, "three"};
        tl_result result;
        while ((result = tl_write(writer, &value)) == TL_OK) std::this_thread::sleep_for(std::chrono::microseconds(50));
        return result;
    });

    // The sanitizer would see a call that came after its context was freed.
    for (int round = 0; round < 50; round++) {
        std::unique_ptr<std::atomic<int>> calls(new std::atomic<int>(0));
        auto count = [](tl_handle source, const tl_status *, void *context) {
            tl_loan loan;
            ++*static_cast<std::atomic<int> *>(context);
            tl_take(source, nullptr, &loan);
            tl_return_loan(&loan);
            std::this_thread::sleep_for(std::chrono::microseconds(200));
            ++*static_cast<std::atomic<int> *>(context);
        };
        OK(tl_create_reader(participant, topic, TL_NONE, &reader));
        OK(tl_set_listener(reader, TL_DATA_AVAILABLE, count, calls.get()));
        while (*calls == 0) std::this_thread::yield();
        if (round % 2 == 0) {
            OK(tl_set_listener(reader, 0, nullptr, nullptr));
            calls.reset();
        }
        OK(tl_delete(reader));
    }

    std::promise<tl_result> deleted;
    auto delete_itself = [](tl_handle source, const tl_status *, void *context) {
        static_cast<std::promise<tl_result> *>(context)->set_value(tl_delete(source));
    };
    OK(tl_create_reader(participant, topic, TL_NONE, &reader));
    OK(tl_set_listener(reader, TL_DATA_AVAILABLE, delete_itself, &deleted));
    OK(deleted.get_future().get());

    OK(tl_create_wait_set(&wait_set));
    auto waiting = std::async(std::launch::async, [=] { return tl_wait(wait_set, TL_INFINITE, nullptr, 0, nullptr); });
    auto matching = std::async(std::launch::async, [=] { return tl_wait_for_matches(writer, 9, TL_INFINITE); });
    CHECK(waiting.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout);
    OK(tl_delete(wait_set));
    OK(tl_delete(participant));
    CHECK(waiting.get() == TL_ALREADY_DELETED && matching.get() == TL_ALREADY_DELETED);
    CHECK(writing.get() == TL_ALREADY_DELETED);
}
