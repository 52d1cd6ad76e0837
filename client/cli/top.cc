#include "cli/top.h"

#include <fmt/ranges.h>
#include <termios.h>

#include "cli/admin.h"
#include "cli/dashboard.h"
#include "cli/follower.h"
#include "cli/signals.h"

namespace lull::cli {
namespace {

constexpr int kMillisecondsPerTick = 1000;  // for the times on the screen

// The terminal's other screen, without a cursor, wrapping or echo.
class FullScreen {
 public:
  FullScreen() : has_keys_(tcgetattr(STDIN_FILENO, &before_) == 0) {
    termios single_keys = before_;
    single_keys.c_lflag &= ~(ICANON | ECHO);
    if (has_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &single_keys);
    Write("\x1b[?1049h\x1b[?25l\x1b[?7l");
  }
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen() {
    Write("\x1b[?7h\x1b[?25h\x1b[?1049l");
    if (has_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &before_);
  }

  int keys() const { return has_keys_ ? STDIN_FILENO : -1; }

  // All in one write, so that nothing flickers.
  static void Show(const std::vector<std::string>& lines) {
    Write(fmt::format("\x1b[H\x1b[J{}", fmt::join(lines, "\r\n")));
  }

 private:
  static void Write(std::string_view text) {
    std::ignore = write(STDOUT_FILENO, text.data(), text.size());
  }

  termios before_{};
  bool has_keys_;
};

bool AsksToQuit(int keys) {
  char key = 0;
  return read(keys, &key, 1) != 1 || key == 'q' || key == 'Q';
}

}  // namespace

void Top(const std::optional<NamedJob>& job) {
  Dashboard dashboard;
  if (isatty(STDOUT_FILENO) != 1) {
    return fmt::print("{}\n",
                      fmt::join(dashboard.Draw(job ? FetchStatus(*job) : FetchStatus(), {}), "\n"));
  }
  const Signals signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP};
  Follower follower(job);
  std::optional<FullScreen> screen(std::in_place);
  for (;;) {
    const auto status = follower.Latest();
    if (status) FullScreen::Show(dashboard.Draw(*status, Screen::Of(STDOUT_FILENO)));
    std::array<pollfd, 3> watched = {
        {{signals.fd(), POLLIN, 0}, {screen->keys(), POLLIN, 0}, {follower.fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(),
         status && !status->jobs().empty() ? kMillisecondsPerTick : -1);
    if (watched[1].revents != 0 && AsksToQuit(screen->keys())) return;
    const int signal = watched[0].revents != 0 ? signals.Take() : SIGWINCH;
    if (signal == SIGWINCH) continue;
    if (signal != SIGTSTP) return;
    screen.reset();
    raise(SIGSTOP);
    screen.emplace();
  }
}

}  // namespace lull::cli
