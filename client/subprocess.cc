#include "subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>

#include "environment.h"
#include "wire/fault.h"
#include "wire/text.h"

namespace lull {

Pipe::Pipe() {
  std::array<int, 2> ends{};
  Checked(pipe2(ends.data(), O_CLOEXEC), "open a pipe");
  out = Fd(ends[0]);
  in = Fd(ends[1]);
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string OutputOf(std::vector<std::string> command, std::vector<std::string> environment) {
  environment.push_back("LD_LIBRARY_PATH=" + Environment("LD_LIBRARY_PATH"));
  Pipe pipe;

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, *pipe.in, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, *pipe.in, STDERR_FILENO);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, command[0].c_str(), &actions, nullptr,
                                Pointers(command).data(), Pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw Fault(v1::CODE_SYSTEM, "cannot run {}: {}", Printable(command[0]), SystemMessage(error));
  }
  pipe.in = Fd();

  std::string output;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0;
       (size = TEMP_FAILURE_RETRY(read(*pipe.out, buffer.data(), buffer.size()))) > 0;) {
    output.append(buffer.data(), size);
  }
  TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  return output;
}

}  // namespace lull
