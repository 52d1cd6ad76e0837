#include "cli/supervisor_socket.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "wire/fault.h"

namespace lull::cli {
namespace {

// Starts each instruction. That of kStart carries two descriptors, and is followed by the words of
// the command, with a zero byte between them.
struct Header {
  Instruction instruction{};
  uint32_t command_size = 0;
};

using Descriptors = std::array<int, 2>;

// Bytes with room for descriptors, as sendmsg and recvmsg want them.
struct Message {
  Message(void* data, size_t size) : bytes{data, size} {
    header.msg_iov = &bytes;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;

  iovec bytes;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Descriptors))> control{};
  msghdr header{};
};

// Takes the result of a send. A closed end counts as having got everything.
size_t BytesSent(ssize_t result, size_t size) {
  if (result < 0 && (errno == EPIPE || errno == ECONNRESET)) return size;
  return Checked(result, "write to a task's supervisor");
}

// If we were started with a standard descriptor closed, a new one would take its number.
Fd AboveStandardDescriptors(Fd fd) {
  if (*fd > STDERR_FILENO) return fd;
  return Fd(Checked(fcntl(*fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "copy a socket"));
}

}  // namespace

std::pair<SupervisorSocket, SupervisorSocket> SupervisorSocket::Pair() {
  Descriptors ends{};
  Checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "open a socket pair");
  return {SupervisorSocket(AboveStandardDescriptors(Fd(ends[0]))),
          SupervisorSocket(AboveStandardDescriptors(Fd(ends[1])))};
}

void SupervisorSocket::Send(Instruction instruction) const {
  const Header header{instruction};
  Write(&header, sizeof header);
}

void SupervisorSocket::Send(const Launch& launch) const {
  std::string bytes = absl::StrJoin(launch.command, std::string(1, '\0'));
  const Header header{Instruction::kStart, static_cast<uint32_t>(bytes.size())};
  bytes.insert(0, reinterpret_cast<const char*>(&header), sizeof header);

  Message message(bytes.data(), bytes.size());
  const Descriptors pipes{*launch.output, *launch.errors};
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof pipes);
  std::memcpy(CMSG_DATA(rights), pipes.data(), sizeof pipes);
  const size_t sent =
      BytesSent(TEMP_FAILURE_RETRY(sendmsg(fd(), &message.header, MSG_NOSIGNAL)), bytes.size());
  Write(bytes.data() + sent, bytes.size() - sent);
}

void SupervisorSocket::Send(const Report& report) const { Write(&report, sizeof report); }

std::optional<Instruction> SupervisorSocket::ReceiveInstruction(Launch& launch) const {
  Header header;
  Message message(&header, sizeof header);
  const ssize_t size =
      TEMP_FAILURE_RETRY(recvmsg(fd(), &message.header, MSG_WAITALL | MSG_CMSG_CLOEXEC));
  if (size != sizeof header) return std::nullopt;
  if (header.instruction != Instruction::kStart) return header.instruction;

  Descriptors pipes{};
  const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  if (rights == nullptr || rights->cmsg_len != CMSG_LEN(sizeof pipes)) return std::nullopt;
  std::memcpy(pipes.data(), CMSG_DATA(rights), sizeof pipes);
  launch.output = Fd(pipes[0]);
  launch.errors = Fd(pipes[1]);
  std::string command(header.command_size, '\0');
  if (!Read(command.data(), command.size())) return std::nullopt;
  launch.command = absl::StrSplit(command, '\0');
  return Instruction::kStart;
}

std::optional<Report> SupervisorSocket::ReceiveReport() const {
  Report report;
  return Read(&report, sizeof report) ? std::optional(report) : std::nullopt;
}

void SupervisorSocket::Write(const void* bytes, size_t size) const {
  for (size_t done = 0; done < size;) {
    const char* rest = static_cast<const char*>(bytes) + done;
    done += BytesSent(TEMP_FAILURE_RETRY(send(fd(), rest, size - done, MSG_NOSIGNAL)), size - done);
  }
}

bool SupervisorSocket::Read(void* bytes, size_t size) const {
  for (size_t done = 0; done < size;) {
    const ssize_t more =
        TEMP_FAILURE_RETRY(read(fd(), static_cast<char*>(bytes) + done, size - done));
    if (more <= 0) return false;
    done += more;
  }
  return true;
}

}  // namespace lull::cli
