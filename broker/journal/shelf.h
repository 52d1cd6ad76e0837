// Where journals lie. Only the daemon chooses these paths; a user's text is never part of one.
#pragma once

#include <filesystem>
#include <vector>

#include "job_key.h"
#include "options.h"
#include "wire/fd.h"

namespace lull {

class Shelf {
 public:
  explicit Shelf(const Options& options);

  // Throws a Fault for a job that is named by a folder, unless this broker was started for one.
  std::filesystem::path PathOf(const JobKey& job) const;

  // The jobs that a new daemon must take up unasked: the unnamed, and those that span nodes.
  std::vector<JobKey> Unfinished() const;
  void NoteSpanning(const JobKey& job, bool spans_nodes) const;
  std::vector<std::filesystem::path> NamedOf(uid_t user) const;

  // Makes the folders above a journal, so that they survive a power cut.
  static void MakeRoomFor(const std::filesystem::path& journal);

 private:
  std::filesystem::path named_;
  std::filesystem::path unnamed_;
  bool is_private_;
  Fd in_use_;
};

}  // namespace lull
