#include "cli/top.h"

#include <fmt/ranges.h>
#include <termios.h>

#include "cli/admin.h"
#include "cli/dashboard.h"
#include "cli/readable.h"
#include "cli/signals.h"
#include "cli/status_feed.h"

namespace lull::cli {
namespace {

constexpr double kSecondsPerTick = 1;  // for the times on the screen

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
  StatusFeed feed(job);
  std::optional<FullScreen> screen(std::in_place);
  for (;;) {
    const auto status = feed.Latest();
    if (status) FullScreen::Show(dashboard.Draw(*status, Screen::Of(STDOUT_FILENO)));
    const auto ready = AwaitReadable(
        {signals.fd(), screen->keys(), feed.fd()},
        status && !status->jobs().empty() ? std::optional(kSecondsPerTick) : std::nullopt);
    if (ready[1] && AsksToQuit(screen->keys())) return;
    const int signal = ready[0] ? signals.Take() : SIGWINCH;
    if (signal == SIGWINCH) continue;
    if (signal != SIGTSTP) return;
    screen.reset();
    raise(SIGSTOP);
    screen.emplace();
  }
}

}  // namespace lull::cli
