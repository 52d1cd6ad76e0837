// The client's logic, behind the C API and so behind every language. lull.h has the contracts.
// Errors are thrown as Faults.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <lull/lull.h>

#include <map>
#include <memory>
#include <span>
#include <string_view>

#include "accounts.h"
#include "parcel.h"
#include "session.h"
#include "watcher.h"
#include "wire/ids.h"

namespace lull {

inline std::string_view View(lull_bytes bytes) {
  return {static_cast<const char*>(bytes.data), bytes.size};
}

class Client {
 public:
  // Both join the job. The first also prints what the broker has to tell the user.
  Client(v1::Address broker, v1::Join join);
  Client(std::unique_ptr<Transport> transport, v1::Join join);

  // Returns the first of the tasks' consecutive ids.
  TaskId Submit(std::string_view queue, std::span<const lull_bytes> tasks,
                const lull_options& options);
  void Close(std::string_view queue);
  lull_code Take(std::span<const char* const> queues, double seconds, std::span<lull_task> tasks,
                 size_t& count);
  void Finish(std::span<const lull_id> ids, std::span<const lull_bytes> results, bool failed);
  lull_code Collect(std::string_view queue, double seconds, std::span<lull_result> results,
                    size_t& count);
  lull_code Call(std::string_view queue, lull_bytes request, double seconds, lull_result& result);
  void Map(std::string_view queue, std::span<const lull_bytes> tasks,
           std::span<lull_result> results);
  void Stop(std::string_view queue);
  void Configure(const v1::Configure& settings);
  void Change(const v1::Change& change, lull_id parent);
  void Get(std::string_view name, double& value);
  int Descriptor(std::string_view queue, bool results);
  void Sync();
  void Leave();

  Session& session() { return session_; }

 private:
  // What takes effect with a task's finish.
  struct Offspring {
    std::unique_ptr<v1::Finish> finish = std::make_unique<v1::Finish>();
    uint64_t bytes = 0;
  };

  struct Held {
    std::shared_ptr<const Parcel> bytes;
    std::unique_ptr<Offspring> offspring;
  };

  void ShowNotice();
  void WrapIds();
  size_t Hold(v1::Tasks& taken, std::span<lull_task> tasks);
  Offspring* OffspringOf(lull_id parent, uint64_t more_bytes);
  uint64_t CheckPayloads(std::string_view noun, std::span<const lull_bytes> payloads) const;
  void CheckHeld(std::span<const lull_id> ids) const;
  void CheckNoChildrenIn(std::string_view queue) const;
  v1::Update* LastUpdate();
  v1::Reply& AskWithin(double seconds);

  absl::flat_hash_map<TaskId, Held> held_;  // before the session, whose thread reads it
  Session session_;
  TaskId next_id_;
  Accounts accounts_;
  std::map<std::pair<std::string, bool>, Watcher> watchers_;
  std::shared_ptr<const void> latest_results_;  // the program may still be reading them
};

}  // namespace lull
