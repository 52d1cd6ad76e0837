#include "private_broker.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <vector>

#include "environment.h"
#include "subprocess.h"
#include "wire/fault.h"
#include "wire/text.h"

namespace lull {
namespace {

// Opens the socket's folder, and makes sure that nobody else can put a socket there.
Fd OpenOwnFolder(const std::string& path) {
  Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder && errno == ENOENT) return folder;
  struct stat file {};
  if (!folder || fstat(*folder, &file) != 0 || file.st_uid != geteuid() ||
      (file.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    throw Fault(v1::CODE_NO_BROKER,
                "{} is not a folder of yours alone, so a broker there cannot be trusted; have it "
                "removed, or set TMPDIR to another place",
                Printable(path));
  }
  return folder;
}

// Returns what lulld printed before it was ready or gave up.
std::string StartBroker(const v1::Address& address) {
  // Nothing else of the rank's: LD_PRELOAD and MPI's variables would do harm.
  std::vector<std::string> settings;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (absl::StartsWith(*entry, "LULLD_")) settings.emplace_back(*entry);
  }
  std::string printed = OutputOf({InstallPrefix() / "bin/lulld", "--private", "--socket",
                                  address.socket(), "--state-dir", address.state_dir()},
                                 settings);
  absl::StripAsciiWhitespace(&printed);
  return printed.substr(0, printed.find('\n'));
}

}  // namespace

v1::Address PrivateBrokerAddress() {
  const std::string folder = std::filesystem::absolute(PrivateFolder());
  const std::string home = Environment("HOME");
  const std::string state =
      Environment("XDG_STATE_HOME", home.empty() ? folder : home + "/.local/state");
  v1::Address address;
  address.set_socket(folder + "/lull.sock");
  address.set_state_dir(state + "/lull");
  return address;
}

Fd DialPrivateBroker(const v1::Address& address, bool start, const std::function<Fd()>& connect) {
  const std::string folder_path = std::filesystem::path(address.socket()).parent_path();
  if (start && mkdir(folder_path.c_str(), 0700) != 0 && errno != EEXIST) {
    throw Fault(v1::CODE_NO_BROKER, "cannot make {} for a private broker: {}; set TMPDIR elsewhere",
                Printable(folder_path), SystemMessage());
  }
  const Fd folder = OpenOwnFolder(folder_path);
  if (!folder) return {};
  if (Fd socket = connect(); socket || !start) return socket;

  // The lock ends with `folder`. Whoever waited for it finds the broker running.
  Checked(TEMP_FAILURE_RETRY(flock(*folder, LOCK_EX)), "lock " + Printable(folder_path));
  if (Fd socket = connect()) return socket;
  const std::string printed = StartBroker(address);
  if (Fd socket = connect()) return socket;
  throw Fault(v1::CODE_NO_BROKER, "cannot start a private broker: {}", Printable(printed));
}

}  // namespace lull
