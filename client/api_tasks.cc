// The C API: what a member does. Each call checks its pointers and goes to the Client.
#include <cstring>
#include <numeric>

#include "boundary.h"
#include "wire/rules.h"

using lull::Client;
using lull::Given;
using lull::GivenArray;
using lull::With;

namespace {

template <class T>
std::span<T> GivenRoom(T* items, size_t most, std::string_view name) {
  if (most == 0) {
    throw lull::Fault(lull::v1::CODE_INVALID, "`most` is 0, so nothing could be given");
  }
  return GivenArray(items, most, name);
}

// A program knows the options of the header that it was built with, which may be older or newer.
lull_options Known(const lull_options* options, size_t size) {
  lull_options known{};
  if (options == nullptr) return known;
  const std::string_view bytes(reinterpret_cast<const char*>(options), size);
  if (bytes.find_first_not_of('\0', sizeof known) != std::string_view::npos) {
    throw lull::Fault(lull::v1::CODE_UNSUPPORTED,
                      "the program sets an option that is newer than this library, Lull {}; run it "
                      "with the Lull that it was built against",
                      LULL_VERSION);
  }
  bytes.copy(reinterpret_cast<char*>(&known), sizeof known);
  return known;
}

lull::v1::Configure SettingsOf(const char* queue) {
  lull::v1::Configure settings;
  settings.set_queue(Given(queue, "queue"));
  return settings;
}

}  // namespace

lull_code lull_submit_sized(lull_client* client, const char* queue, const lull_bytes* tasks,
                            size_t count, const lull_options* options, size_t options_size,
                            lull_id* ids) {
  return With(client, [&](Client& self) {
    const lull_id first = self.Submit(Given(queue, "queue"), GivenArray(tasks, count, "tasks"),
                                      Known(options, options_size));
    if (ids != nullptr) std::iota(ids, ids + count, first);
  });
}

lull_code lull_close(lull_client* client, const char* queue) {
  return With(client, [&](Client& self) { self.Close(Given(queue, "queue")); });
}

lull_code lull_sync(lull_client* client) {
  return With(client, [](Client& self) { self.Sync(); });
}

lull_code lull_take(lull_client* client, const char* queue, double seconds, lull_task* task) {
  size_t count = 0;
  return lull_take_many(client, queue, seconds, task, 1, &count);
}

lull_code lull_take_many(lull_client* client, const char* queue, double seconds, lull_task* tasks,
                         size_t most, size_t* count) {
  return With(client, [&](Client& self) {
    *Given(count, "count") = 0;
    Given(queue, "queue");
    return self.Take({&queue, 1}, seconds, GivenRoom(tasks, most, "task"), *count);
  });
}

lull_code lull_finish(lull_client* client, lull_id id, const void* data, size_t size) {
  const lull_bytes result{data, size};
  return lull_finish_many(client, &id, &result, 1);
}

lull_code lull_finish_many(lull_client* client, const lull_id* ids, const lull_bytes* results,
                           size_t count) {
  return With(client, [&](Client& self) {
    self.Finish(GivenArray(ids, count, "ids"), GivenArray(results, count, "results"), false);
  });
}

lull_code lull_fail(lull_client* client, lull_id id, const char* why) {
  // Destructors call this, and cannot pass an error on.
  const bool knew = client != nullptr && client->knows_of_end;
  const lull_code code = With(client, [&](Client& self) {
    const lull_bytes reason{why, std::strlen(Given(why, "why"))};
    self.Finish({&id, 1}, {&reason, 1}, true);
  });
  if (code != LULL_OK && client != nullptr) client->knows_of_end = knew;
  return code;
}

lull_code lull_collect(lull_client* client, const char* queue, double seconds,
                       lull_result* result) {
  size_t count = 0;
  return lull_collect_many(client, queue, seconds, result, 1, &count);
}

lull_code lull_collect_many(lull_client* client, const char* queue, double seconds,
                            lull_result* results, size_t most, size_t* count) {
  return With(client, [&](Client& self) {
    *Given(count, "count") = 0;
    return self.Collect(Given(queue, "queue"), seconds, GivenRoom(results, most, "result"), *count);
  });
}

lull_code lull_call(lull_client* client, const char* queue, const void* data, size_t size,
                    double seconds, lull_result* result) {
  return With(client, [&](Client& self) {
    return self.Call(Given(queue, "queue"), {data, size}, seconds, *Given(result, "result"));
  });
}

lull_code lull_take_any(lull_client* client, const char* const* queues, size_t count,
                        double seconds, lull_task* task) {
  return With(client, [&](Client& self) {
    lull::CheckQueueCount(count);
    const std::span names = GivenArray(queues, count, "queues");
    for (const char* name : names) Given(name, "queues[i]");
    size_t taken = 0;
    return self.Take(names, seconds, GivenRoom(task, 1, "task"), taken);
  });
}

lull_code lull_map(lull_client* client, const char* queue, const lull_bytes* tasks, size_t count,
                   lull_result* results) {
  return With(client, [&](Client& self) {
    self.Map(Given(queue, "queue"), GivenArray(tasks, count, "tasks"),
             GivenArray(results, count, "results"));
  });
}

lull_code lull_descriptor(lull_client* client, const char* queue, lull_awaited awaited, int* fd) {
  return With(client, [&](Client& self) {
    Given(fd, "fd");
    *fd = self.Descriptor(Given(queue, "queue"), awaited == LULL_RESULTS);
  });
}

lull_code lull_stop(lull_client* client, const char* queue) {
  return With(client, [&](Client& self) { self.Stop(Given(queue, "queue")); });
}

lull_code lull_set_attempts(lull_client* client, const char* queue, int attempts) {
  return With(client, [&](Client& self) {
    lull::CheckAttempts(attempts);
    auto settings = SettingsOf(queue);
    settings.set_attempts(attempts);
    self.Configure(settings);
  });
}

lull_code lull_keep_open(lull_client* client, const char* queue, int keep) {
  return With(client, [&](Client& self) {
    auto settings = SettingsOf(queue);
    settings.set_keep_open(keep != 0);
    self.Configure(settings);
  });
}

lull_code lull_value_get(lull_client* client, const char* name, double* value) {
  return With(client, [&](Client& self) { self.Get(Given(name, "name"), *Given(value, "value")); });
}

lull_code lull_value_change_sized(lull_client* client, lull_change kind, const char* name,
                                  double value, const lull_options* options, size_t options_size) {
  return With(client, [&](Client& self) {
    lull::v1::Change change;
    change.set_kind(static_cast<lull::v1::Change::Kind>(kind));
    change.set_name(Given(name, "name"));
    change.set_operand(value);
    self.Change(change, Known(options, options_size).parent);
  });
}
