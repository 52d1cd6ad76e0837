// Where a process is, and where its broker may be. The drop-in uses this too, so it needs only
// libc.
#pragma once

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>

#include <array>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <string>

#include "wire/fd.h"

namespace lull {

// An empty variable counts as unset.
inline std::string Environment(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

inline std::string HostName() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

inline sockaddr_un UnixAddress(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

// Empty if nothing takes the connection at once. It does not block afterwards either.
inline Fd TryConnecting(const std::string& path) {
  const sockaddr_un address = UnixAddress(path);
  Fd connection(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const bool made =
      connect(*connection, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  return made ? std::move(connection) : Fd();
}

// Who is at the other end, according to the kernel.
inline ucred PeerOf(const Fd& socket) {
  ucred peer{.pid = 0, .uid = ~uid_t{0}, .gid = ~gid_t{0}};
  socklen_t size = sizeof peer;
  getsockopt(*socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

// Whoever listens would see our work, so it must be ourselves or root.
inline bool IsTrusted(const Fd& socket) {
  return socket && (PeerOf(socket).uid == geteuid() || PeerOf(socket).uid == 0);
}

// True also if we cannot get through just now: its queue is full, or we are out of descriptors. To
// pass it over then would start a second job of the same name at another broker.
inline bool IsTrustedService(const std::string& path) {
  if (const Fd connection = TryConnecting(path)) return IsTrusted(connection);
  struct stat file {};
  return errno != ECONNREFUSED && errno != EACCES && stat(path.c_str(), &file) == 0 &&
         S_ISSOCK(file.st_mode) && (file.st_uid == geteuid() || file.st_uid == 0);
}

// $LULL_SOCKET, else the user's or the system's service if one listens. Otherwise empty.
inline std::string ServiceSocket() {
  if (std::string chosen = Environment("LULL_SOCKET"); !chosen.empty()) return chosen;
  const std::string runtime =
      Environment("XDG_RUNTIME_DIR", "/run/user/" + std::to_string(geteuid()));
  for (const std::string& path : {runtime + "/lull.sock", std::string("/run/lull.sock")}) {
    if (IsTrustedService(path)) return path;
  }
  return "";
}

// Holds the sockets of the user's private brokers. The usual one's is lull.sock.
inline std::string PrivateFolder() {
  std::string folder = Environment("TMPDIR", "/tmp") + "/lull-" + std::to_string(geteuid());
  // A scheduler ends the broker with the allocation that started it, so no other may depend on it.
  for (const char* variable : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"}) {
    std::string allocation = Environment(variable);
    std::erase_if(allocation, [](unsigned char letter) { return std::isalnum(letter) == 0; });
    if (!allocation.empty()) folder += "-" + allocation;
  }
  return folder;
}

}  // namespace lull
