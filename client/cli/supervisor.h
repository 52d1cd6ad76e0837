// A slot's handle on its supervisor, the process that starts and ends its tasks.
#pragma once

#include <deque>
#include <mutex>

#include "cli/supervisor_socket.h"
#include "wire/fault.h"

namespace lull::cli {

// Any thread may send an instruction. All else is for the slot's thread.
class Supervisor {
 public:
  // Forks them, so call it before there is any thread. Their tasks get `descriptor_limit`. Throws a
  // Fault on failure.
  static std::deque<Supervisor> StartMany(int count, const rlimit& descriptor_limit);

  Supervisor(pid_t pid, SupervisorSocket socket) : pid_(pid), socket_(std::move(socket)) {}
  // Waits for the process to exit, so that the CPU time of its tasks counts as our children's.
  ~Supervisor();

  // Only after the last report of the task before.
  void Start(const Launch& launch);
  void Send(Instruction instruction);

  // Readable when Receive would not wait.
  int fd() const { return socket_.fd(); }
  // Throws a Fault if the supervisor has died.
  Report Receive();

 private:
  pid_t pid_;
  SupervisorSocket socket_;
  std::mutex send_mutex_;
};

// For a failure to start `what`, which is "a process" or "a thread".
Fault CannotStart(std::string_view what, int error);

}  // namespace lull::cli
