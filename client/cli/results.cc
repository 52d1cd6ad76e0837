#include "cli/results.h"

#include <absl/strings/ascii.h>

#include <deque>

#include "cli/admin.h"
#include "cli/counts.h"
#include "cli/encoding.h"
#include "cli/inspector.h"
#include "cli/json.h"
#include "lull/v1/output.pb.h"
#include "wire/exit_codes.h"
#include "wire/fault.h"
#include "wire/ids.h"
#include "wire/payloads.h"
#include "wire/text.h"

namespace lull::cli {
namespace {

// It points into the records that it came from.
struct Result {
  auto Place() const { return std::tie(queue, seat, index, child, id); }

  std::string_view queue;
  SeatId seat = 0;
  uint64_t index = 0;
  bool child = false;
  TaskId id = 0;
  v1::Outcome outcome = v1::OUTCOME_DONE;
  std::string_view text;
  std::string_view task;
};

void Unpack(const v1::Record& record, std::vector<Result>& results) {
  if (record.has_stored_tasks()) {
    const v1::StoredTasks& stored = record.stored_tasks();
    results.push_back({stored.tasks().queue(), stored.seat(), stored.index(), stored.parent() != 0,
                       stored.tasks().first_id(),
                       stored.cancelled() ? v1::OUTCOME_CANCELLED : v1::OUTCOME_FAILED,
                       stored.reason(), stored.tasks().tasks().data()});
    return;
  }
  const v1::StoredResults& stored = record.stored_results();
  const v1::Results& pack = stored.results();
  PayloadReader reader(pack.payloads());
  for (int at = 0; at < pack.ids_size(); ++at) {
    results.push_back({stored.queue(), stored.seat(), pack.indexes(at), ParentAt(pack, at) != 0,
                       pack.ids(at), v1::OUTCOME_DONE, reader.Next(), ""});
  }
}

std::string OutcomeOf(const Result& result) {
  return absl::AsciiStrToLower(v1::Outcome_Name(result.outcome).substr(strlen("OUTCOME_")));
}

// Keeps lines and tabs, and escapes all else that a terminal would act on.
std::string PrintableLines(std::string_view text, std::string_view line_end) {
  std::string shown;
  for (size_t end = 0; (end = text.find_first_of("\n\t")) != std::string_view::npos;) {
    shown.append(Printable(text.substr(0, end))).append(text[end] == '\n' ? line_end : "\t");
    text.remove_prefix(end + 1);
  }
  return shown + Printable(text);
}

std::string AsJsonResult(const Result& result) {
  v1::ResultLine line;
  line.set_queue(std::string(result.queue));
  line.set_rank(RankOf(result.seat));
  line.set_index(static_cast<double>(result.index));
  line.set_child(result.child);
  line.set_outcome(OutcomeOf(result));
  const std::string text(result.text);
  if (result.outcome == v1::OUTCOME_DONE) {
    IsUtf8(text) ? line.set_output(text) : line.set_output_base64(text);
  } else {
    line.set_reason(IsUtf8(text) ? text : PrintableLines(text, "\n"));
    const std::string task(result.task);
    IsUtf8(task) ? line.set_task(task) : line.set_task_base64(task);
  }
  return AsJsonLine(line) + '\n';
}

std::string AsFailure(const Result& result) {
  constexpr size_t kTaskBytesShown = 200;
  return fmt::format("{} {} in \"{}\" ({}) {}{}{}\n", result.child ? "a child of task" : "task",
                     result.index, result.queue, Printable(result.task.substr(0, kTaskBytesShown)),
                     result.outcome == v1::OUTCOME_FAILED ? "failed" : "was cancelled",
                     result.text.empty() ? "" : ": ", PrintableLines(result.text, "\n    "));
}

std::string AsOutput(const Result& result) {
  static const bool for_terminal = isatty(STDOUT_FILENO) == 1;
  if (result.outcome != v1::OUTCOME_DONE) return "";
  if (!for_terminal) return std::string(result.text);
  const bool ends_its_line = result.text.empty() || result.text.ends_with('\n');
  return PrintableLines(result.text, "\n") + (ends_its_line ? "" : "\n");
}

}  // namespace

int PrintResults(const NamedJob& job, const ResultsWanted& wanted) {
  Inspector inspector(job);
  // First, so that the counts promise nothing that is not then read.
  const v1::JobStatus status = FetchJob(job);
  const v1::QueueStatus counts =
      wanted.queue.empty() ? status.total() : QueueOf(status, wanted.queue);
  std::deque<v1::Record> records;
  std::vector<Result> results;
  const auto keep = [&](v1::Record& record) {
    if (!record.has_stored_digests()) Unpack(records.emplace_back(std::move(record)), results);
  };
  const auto lost_results =
      wanted.failed ? std::nullopt : inspector.ReadIntact(v1::Read::KEPT, keep);
  const auto lost_failures = inspector.ReadIntact(v1::Read::RETRIES, keep);
  std::ranges::sort(results, {}, &Result::Place);

  const auto format = wanted.json ? AsJsonResult : wanted.failed ? AsFailure : AsOutput;
  for (const Result& result : results) {
    if (wanted.queue.empty() || result.queue == wanted.queue) fmt::print("{}", format(result));
  }
  Checked(std::fflush(stdout), "write the output");
  if (const auto& damage = lost_results ? lost_results : lost_failures) {
    throw Fault(damage->code(), "{}; what is intact was printed", damage->what());
  }
  RequireIntact(status);
  if (wanted.failed) return 0;
  RequireAllSubmitted(status);
  if (counts.done() == Total(counts)) return 0;
  fmt::print(stderr, "lull: {}\n", Verdict(counts, job.name));
  return Succeeded(counts) ? 0 : kUnsuccessfulExitCode;
}

}  // namespace lull::cli
