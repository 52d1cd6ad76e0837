// The messages between a slot of `lull work` and its supervisor, and the socket that carries them.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "wire/fd.h"

namespace lull::cli {

// What a supervisor is to do with all processes of its task. It does nothing if it has no task.
enum class Instruction {
  kStart,      // comes with a Launch
  kStop,       // SIGSTOP, also for a task that starts before the next kContinue
  kContinue,   // SIGCONT
  kTerminate,  // SIGTERM
  kKill,       // SIGKILL, and send the last report
  kRelease,    // leave them alone from now on, and send the last report
};

struct Launch {
  std::vector<std::string> command;  // without zero bytes
  Fd output;
  Fd errors;
};

// Sent when the command has exited, and when the task has no process left. One may say both.
struct Report {
  pid_t supervisor = 0;
  int fork_error = 0;  // an errno
  int exec_error = 0;  // an errno
  int status = -1;     // the command's, from waitpid
  int last = 0;        // 1 in exactly one report for each task
};

// One thread may send while another receives. What is sent to a closed end is dropped.
class SupervisorSocket {
 public:
  // Throws a Fault on failure.
  static std::pair<SupervisorSocket, SupervisorSocket> Pair();

  int fd() const { return *socket_; }
  void Close() { socket_ = Fd(); }

  // These throw a Fault if the system lacks the means to send.
  void Send(Instruction instruction) const;
  void Send(const Launch& launch) const;
  void Send(const Report& report) const;

  // Both wait, and return nothing once the other end is closed. kStart fills `launch`.
  std::optional<Instruction> ReceiveInstruction(Launch& launch) const;
  std::optional<Report> ReceiveReport() const;

 private:
  explicit SupervisorSocket(Fd socket) : socket_(std::move(socket)) {}

  void Write(const void* bytes, size_t size) const;
  bool Read(void* bytes, size_t size) const;

  Fd socket_;
};

}  // namespace lull::cli
