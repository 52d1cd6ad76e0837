#include "process.h"

#include <lull/lull.h>
#include <unistd.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace lull::wait {
namespace {

std::optional<double> Number(const char* name, double least, double most) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return std::nullopt;
  char* end = nullptr;
  const double number = std::strtod(text, &end);
  if (*end == '\0' && number >= least && number <= most) return number;
  Refuse(LULL_INVALID, "%s must be a number from %g to %g", name, least, most);
}

double Seconds(const std::atomic<int64_t>& nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e9;
}

}  // namespace

Duration CpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

Settings ReadSettings() {
  Settings settings;
  if (const auto micros = Number("LULL_WAIT_SPIN_US", 0, 1e9)) {
    settings.spin = Duration(static_cast<int64_t>(*micros * 1e3));
  }
  if (const auto millis = Number("LULL_WAIT_LONGEST_SLEEP_MS", 0.01, 1e6)) {
    settings.longest_sleep = Duration(static_cast<int64_t>(*millis * 1e6));
  }
  settings.report = Number("LULL_WAIT_REPORT", 0, 1).value_or(0) != 0;
  settings.sleep_in_polls = Number("LULL_WAIT_SLEEP_IN_POLLS", 0, 1).value_or(0) != 0;
  settings.rings = Number("LULL_WAIT_RINGS", 0, 1).value_or(1) != 0;
  return settings;
}

void PrintReport() {
  const int rank = process.rank;
  const Totals& totals = process.totals;
  std::fprintf(stderr,
               "lull: rank %d waited %.2f s, slept %.2f s, saved %.2f s of CPU, and overslept by "
               "at most %.0f ms\n",
               rank, Seconds(totals.waited), Seconds(totals.slept), Seconds(totals.saved),
               Seconds(totals.latest) * 1e3);
  if (!process.settings.sleep_in_polls && Seconds(totals.polled) >= 0.1) {
    std::fprintf(stderr,
                 "lull: rank %d spun for %.2f s in its own loop around MPI_Test or MPI_Iprobe; "
                 "lull exec --sleep-in-polls would save most of that\n",
                 rank, Seconds(totals.polled));
  }
}

void Refuse(int status, const char* format, ...) {
  std::array<char, 1024> message{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message.data(), message.size(), format, arguments);
  va_end(arguments);
  std::fprintf(stderr, "lull: %s\n", message.data());
  std::fflush(nullptr);
  _exit(status);
}

}  // namespace lull::wait
