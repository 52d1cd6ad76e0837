#include "cli/counts.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "wire/fault.h"
#include "wire/text.h"

namespace lull::cli {
namespace {

std::string QuotedForShell(const std::string& word) {
  const auto is_plain = [](char letter) {
    return absl::ascii_isalnum(letter) ||
           std::string_view("./_-").find(letter) != std::string_view::npos;
  };
  return std::ranges::all_of(word, is_plain)
             ? word
             : "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
}

}  // namespace

bool HasRanks(const v1::JobStatus& job) {
  return std::ranges::any_of(
      job.members(), [](const auto& member) { return member.has_rank() && IsPresent(member); });
}

std::string AdviceOnFailures(const std::string& job) {
  return fmt::format(
      "`lull results --job {0} --failed` says why, and `lull retry --job {0}` queues them again",
      QuotedForShell(job));
}

std::string Verdict(const v1::QueueStatus& counts, const std::string& job) {
  std::string text =
      fmt::format("{} of {} succeeded", counts.done(), Counted(Total(counts), "task"));
  if (counts.failed() > 0) text += fmt::format(", {} failed", counts.failed());
  if (counts.cancelled() > 0) text += fmt::format(", {} cancelled", counts.cancelled());
  if (Unfinished(counts) > 0) text += fmt::format(", {} unfinished", Unfinished(counts));
  return counts.failed() > 0 ? text + "; " + AdviceOnFailures(job) : text;
}

void RequireIntact(const v1::JobStatus& job) {
  if (!job.damage().empty()) throw Fault(v1::CODE_STORAGE, "{}", job.damage());
}

void RequireAllSubmitted(const v1::JobStatus& job) {
  RequireIntact(job);
  if (job.lost_submitter().empty()) return;
  throw Fault(v1::CODE_DIED,
              "{} died while it was submitting or collecting, so the job may lack tasks; run it "
              "again to resume, and in place of an --append, submit all of the job's lines",
              job.lost_submitter());
}

v1::QueueStatus QueueOf(const v1::JobStatus& job, const std::string& queue) {
  std::string others;
  for (const v1::QueueStatus& any : job.queues()) {
    if (any.name() == queue) return any;
    others += fmt::format("{} \"{}\"", others.empty() ? "; --queue can name" : ",", any.name());
  }
  if (job.queues_omitted() > 0 || !job.damage().empty()) return {};
  throw Fault(v1::CODE_INVALID, "job \"{}\" has no queue \"{}\"{}", job.name(), Printable(queue),
              others);
}

}  // namespace lull::cli
