// Where journals lie. Only the daemon chooses these paths; a user's text is never part of one.
#pragma once

#include <filesystem>
#include <tuple>
#include <vector>

#include "options.h"

namespace lull {

// A job's identity: a name, or else an id.
struct JobKey {
  bool operator<(const JobKey& other) const {
    return std::tie(user, name, id) < std::tie(other.user, other.name, other.id);
  }

  uid_t user = 0;
  std::string name;
  uint64_t id = 0;
};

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
};

}  // namespace lull
