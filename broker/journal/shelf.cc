#include "journal/shelf.h"

#include <fcntl.h>
#include <sys/file.h>
#include <xxhash.h>

#include <cinttypes>
#include <fstream>

#include "wire/fault.h"
#include "wire/fd.h"
#include "wire/text.h"

namespace lull {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> FilesIn(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> paths;
  std::error_code missing;
  for (const fs::path& path : fs::directory_iterator(folder, missing)) {
    if (path.extension() == extension) paths.push_back(path);
  }
  return paths;
}

}  // namespace

// A private broker's state folder may be shared between nodes, and an unnamed job is one node's.
Shelf::Shelf(const Options& options)
    : named_(options.state_dir),
      unnamed_(options.is_private ? fs::path(options.socket + ".unnamed") : named_ / "unnamed"),
      is_private_(options.is_private) {
  fs::create_directories(unnamed_);
  // systemd-tmpfiles deletes old files in /tmp, but none below a folder that is locked.
  in_use_ = Fd(open(unnamed_.c_str(), O_RDONLY | O_CLOEXEC));
  flock(*in_use_, LOCK_SH | LOCK_NB);
}

fs::path Shelf::PathOf(const JobKey& job) const {
  if (job.name.empty()) return unnamed_ / fmt::format("{}-{:016x}.db", job.user, job.id);
  if (job.name.find('/') == std::string::npos) {
    const XXH128_hash_t hash = XXH3_128bits(job.name.data(), job.name.size());
    return named_ / std::to_string(job.user) /
           fmt::format("{:016x}{:016x}.db", hash.high64, hash.low64);
  }
  if (is_private_ && job.name == named_.string()) return named_ / "job.db";
  throw Fault(v1::CODE_UNSUPPORTED,
              "job \"{}\" is named by a folder, which only the private broker that liblull starts "
              "for it can serve",
              job.name);
}

std::vector<JobKey> Shelf::Unfinished() const {
  std::vector<JobKey> jobs;
  for (const fs::path& path : FilesIn(unnamed_, ".db")) {
    JobKey job;
    if (std::sscanf(path.filename().c_str(), "%u-%" SCNx64, &job.user, &job.id) == 2) {
      jobs.push_back(job);
    }
  }
  for (const fs::path& path : FilesIn(unnamed_, ".spans")) {
    JobKey job;
    if (std::ifstream note(path); note >> job.user && std::getline(note.ignore(), job.name)) {
      jobs.push_back(job);
    }
  }
  return jobs;
}

void Shelf::NoteSpanning(const JobKey& job, bool spans_nodes) const {
  if (job.name.empty()) return;
  const fs::path path =
      unnamed_ / fmt::format("{}-{}.spans", job.user, PathOf(job).stem().string());
  if (spans_nodes) {
    std::ofstream(path) << job.user << ' ' << job.name;
  } else {
    unlink(path.c_str());
  }
}

std::vector<fs::path> Shelf::NamedOf(uid_t user) const {
  return FilesIn(named_ / std::to_string(user), ".db");
}

void Shelf::MakeRoomFor(const fs::path& journal) {
  const fs::path folder = fs::absolute(journal).parent_path();
  if (fs::exists(folder)) return;
  MakeRoomFor(folder);
  fs::create_directory(folder);
  const Fd parent(open(folder.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  Checked(fsync(*parent), "sync " + Printable(folder.parent_path().string()));
}

}  // namespace lull
