#include "systemd.h"

#include <sys/socket.h>

#if LULL_SYSTEMD
#include <systemd/sd-daemon.h>
#endif

namespace lull {

#if LULL_SYSTEMD

Fd SocketFromSystemd() {
  const bool passed = sd_listen_fds(/*unset_environment=*/1) == 1 &&
                      sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, nullptr, 0) == 1;
  return passed ? Fd(SD_LISTEN_FDS_START) : Fd();
}

void TellSystemd(const char* state) { sd_notify(0, state); }

#else

Fd SocketFromSystemd() { return {}; }
void TellSystemd(const char* /*state*/) {}

#endif

}  // namespace lull
