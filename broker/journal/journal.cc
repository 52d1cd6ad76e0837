#include "journal/journal.h"

#include "log.h"
#include "wire/text.h"

namespace lull {
namespace {

// What nobody waits for is gathered for so long, or up to so many bytes, into one commit.
constexpr std::chrono::milliseconds kGathering{10};
constexpr uint64_t kCommitBytes = 2 << 20;

// The log gives way to a snapshot when it is this much larger than what the job still holds.
constexpr uint64_t kLogFactor = 3;
// So do records that are not yet written, when most of their tasks have ended already.
constexpr uint64_t kWorthASnapshot = 256 << 10;
constexpr uint64_t kLargeTask = 256 << 10;

constexpr uint64_t kPageBytes = 1 << 20;
constexpr uint64_t kBytesOfLostRow = 4 << 10;
// By v1::Read::Table.
constexpr std::array kReadable = {JournalStore::kKept, JournalStore::kRetries,
                                  JournalStore::kTimeline};

void AppendWithoutResults(std::string_view row, Rows& rows) {
  Rows::ForEachIn(row, [&](v1::Record& record) {
    if (record.has_stored_results()) {
      v1::StoredResults& stored = *record.mutable_stored_results();
      stored.set_omitted(stored.results().ids_size());
      stored.clear_results();
    }
    rows.Append(record);
  });
}

// The core's clock means nothing after a reboot, or on another node.
Rows WithClock(Rows timeline, Instant now) {
  if (timeline.empty()) return timeline;
  const auto offset = std::chrono::system_clock::now().time_since_epoch() - now.time_since_epoch();
  v1::Record record;
  record.set_clock_offset(std::chrono::round<std::chrono::microseconds>(offset).count());
  Rows rows;
  rows.Append(record);
  rows.Append(std::move(timeline));
  return rows;
}

}  // namespace

Journal::Journal(JobEnvironment& environment, Job& job, Effects& effects, Listener listener)
    : environment_(environment),
      job_(job),
      effects_(effects),
      listener_(std::move(listener)),
      soon_(environment.NewTimer([this] {
        ended_at_look_ = job_.ledger().ended();
        Write(/*awaited=*/true);
      })),
      worker_(environment.NewWorker()) {
  auto damage = std::make_shared<std::optional<Damage>>();
  Start([this, damage] { *damage = Load(); },
        [this, damage] {
          damage_ = *damage;
          if (state_ == kLoading) state_ = kOpen;
        });
}

std::optional<Damage> Journal::Load() try {
  file_ = environment_.OpenJournal();
  bytes_ = file_->bytes();
  std::optional<Damage> damage = file_->damage();
  if (damage && !damage->resumable) return damage;
  const Instant now = environment_.Now();
  const auto replay = [&](std::string_view row) {
    log_bytes_ += row.size();
    if (Rows::ForEachIn(row, [&](v1::Record& record) { job_.Replay(now, record); })) return true;
    throw Unreadable(v1::CODE_STORAGE, "the job's journal is damaged: a record cannot be parsed");
  };
  file_->Read(JournalStore::kLog, replay, 0);
  if (damage && job_.ledger().header().id() == 0) damage->resumable = false;  // nothing is left
  return damage;
} catch (const Unreadable& fault) {
  return Damage{fault};
}

void Journal::SetAside() {
  set_aside_ = true;
  Continue();
}

void Journal::Start(std::function<void()> work, std::function<void()> then) {
  worker_->Start(
      [this, work = std::move(work)] {
        try {
          work();
        } catch (const Unreadable& fault) {
          file_.reset();
          throw Fault(fault.code(),
                      "{}; it is set aside as {}, and the next launch starts afresh; `lull "
                      "results` prints what is intact once that is copied to job.db in a folder",
                      fault.what(), Printable(environment_.SetJournalAside()));
        } catch (...) {
          file_.reset();
          throw;
        }
      },
      [this, then = std::move(then)](const std::optional<Fault>& failure) {
        const Listener listener = listener_;
        if (failure) return listener.on_failure(*failure);
        then();
        Continue();
        listener.on_progress();
      });
}

void Journal::Write(bool awaited) {
  if (!HasUnwritten()) return;
  due_ |= awaited || effects_.store.bytes() >= kCommitBytes;
  due_ ? Continue() : soon_->RingWithin(kGathering);
}

void Journal::Continue() {
  if (worker_->busy() || state_ == kClosed) return;
  const bool commit_due =
      HasUnwritten() && (launched_ || state_ == kClosing || (due_ && !Postpone()));
  if (set_aside_) {
    Start([fault = damage_->fault] { throw Unreadable(fault.code(), "{}", fault.what()); }, [] {});
  } else if (state_ == kClosing && (remove_ || !HasUnwritten())) {
    Start(
        [this] {
          remove_ ? file_->Discard() : file_->Close();
          file_.reset();
        },
        [this] { state_ = kClosed; });
  } else if (history_wanted_ && !launched_) {
    LoadHistory();
  } else if (!readings_.empty() && readings_.front().mark <= stored_ &&
             !(std::exchange(read_last_, false) && commit_due)) {
    ReadPage(std::move(readings_.front()));
    readings_.pop_front();
  } else if (commit_due) {
    StartCommit();
  }
}

void Journal::StartCommit() try {
  Start([this, commit = TakeCommit()] { Store(commit); },
        [this, mailed = job_.ledger().mailed()] {
          ++stored_;
          job_.NoteStored(mailed);
        });
} catch (const std::bad_alloc&) {
  Start([] { throw std::bad_alloc(); }, [] {});  // a snapshot may be as large as the job
}

void Journal::LoadHistory() {
  auto rows = std::make_shared<Rows>();
  Start(
      [this, rows] {
        for (const auto part : {JournalStore::kKept, JournalStore::kRetries}) {
          file_->Read(
              part,
              [&](std::string_view row) {
                history_has_results_ ? rows->AppendRow(std::string(row))
                                     : AppendWithoutResults(row, *rows);
                return rows->bytes() <= max_history_bytes_;
              },
              0);
        }
      },
      [this, rows] {
        history_too_large_ = rows->bytes() > max_history_bytes_;
        if (!history_too_large_) history_ = std::move(*rows);
        history_wanted_ = false;
      });
}

void Journal::Read(const v1::Read& read, std::function<void(v1::Reply)> on_page) {
  // The start of a task is in the timeline, and has no record to make a commit due.
  timeline_wanted_ |= read.table() == v1::Read::TIMELINE && read.skipped() == 0;
  readings_.push_back({read, read.skipped() == 0 ? mark() : 0, std::move(on_page)});
  if (read.skipped() == 0) Write(/*awaited=*/true);
  Continue();
}

void Journal::ReadPage(Reading reading) {
  read_last_ = true;
  auto page = std::make_shared<v1::Reply>();
  if (damage_) *page = damage_->fault.AsReply();
  Start([this, page, read = reading.read] { FillPage(read, *page); },
        [page, on_page = std::move(reading.on_page)] { on_page(std::move(*page)); });
}

// What goes wrong here is the reader's to hear, and no reason to end the job.
void Journal::FillPage(const v1::Read& read, v1::Reply& page) {
  const JournalStore::Part part = kReadable[read.table()];
  const auto next = [&] {
    return std::min<uint64_t>(read.skipped(), INT64_MAX / 2) + page.rows_size();
  };
  uint64_t bytes = 0;
  const auto add = [&](std::string_view row) {
    page.add_rows(row.data(), row.size());
    return (bytes += row.empty() ? kBytesOfLostRow : row.size()) < kPageBytes;
  };
  for (;;) {
    try {
      return file_->Read(part, add, next());
    } catch (const Fault& fault) {
      if (page.code() == v1::CODE_OK) page.MergeFrom(fault.AsReply());
      if (next() >= file_->rows(part) || !add("")) return;
    }
  }
}

bool Journal::MostHasEnded() const {
  return effects_.store.bytes() > 2 * job_.ledger().bytes() + kWorthASnapshot;
}

// Large tasks that end as fast as they come need never be written: their submitter still has them.
// It soon has to wait for us, and the workers then leave so little that a snapshot is cheap.
bool Journal::Postpone() {
  const uint64_t unwritten = effects_.store.bytes();
  const bool draining = unwritten > 0 && unwritten / effects_.store.rows().size() >= kLargeTask &&
                        job_.ledger().bytes() < 2 * unwritten &&
                        job_.ledger().ended() != ended_at_look_;
  if (!draining || MostHasEnded()) return false;
  soon_->RingWithin(kGathering);
  return true;
}

JournalStore::Commit Journal::TakeCommit() {
  JournalStore::Commit commit;
  log_bytes_ += effects_.store.bytes();
  commit.clears_retries = std::exchange(launched_, false);
  commit.replaces_log =
      commit.clears_retries ||
      log_bytes_ > kLogFactor * job_.ledger().bytes() + job_.settings().log_slack || MostHasEnded();
  Rows log = std::exchange(effects_.store, {});
  if (commit.replaces_log) {
    log = job_.Snapshot();
    log_bytes_ = log.bytes();
  }
  Archive::Additions archived = job_.TakeArchive();
  if (history_) {
    history_->Append(archived.kept);
    history_->Append(archived.retries);
  }
  commit.rows = {std::move(log), std::move(archived.kept), std::move(archived.retries),
                 WithClock(std::move(archived.timeline), environment_.Now())};
  due_ = timeline_wanted_ = false;
  ++started_;
  return commit;
}

void Journal::Store(const JournalStore::Commit& commit) {
  file_->Write(commit);
  bytes_ = file_->bytes();
}

std::optional<Rows> Journal::TakeHistory(bool with_results, uint64_t max_bytes) {
  if (job_.ledger().header().id() == 0) return Rows();
  if (std::exchange(history_too_large_, false)) {
    throw Fault(
        v1::CODE_LIMIT,
        "the job's stored results must fit in memory to resume, but are over the limit of {}; "
        "raise lulld's --max-user-memory",
        HumanBytes(max_history_bytes_));
  }
  if (with_results && !history_has_results_) history_.reset();
  if (!history_) {
    if (!std::exchange(history_wanted_, true)) {
      history_has_results_ = with_results;
      max_history_bytes_ = max_bytes;
    }
    Continue();
    return std::nullopt;
  }
  // The rest must be on its way to the file too, and in a commit before the launch's.
  if (HasUnwritten()) Write(/*awaited=*/true);
  return HasUnwritten() ? std::nullopt : std::exchange(history_, std::nullopt);
}

void Journal::Close(bool remove) {
  state_ = kClosing;
  remove_ = remove;
  Continue();
}

void Journal::Abandon() {
  effects_.store = {};
  launched_ = timeline_wanted_ = false;
  Close(/*remove=*/false);
}

void Journal::Flush() try {
  worker_.reset();
  if (state_ == kLoading || file_ == nullptr || remove_) return;
  if (HasUnwritten()) Store(TakeCommit());
  file_->Close();
} catch (const std::exception& error) {
  Log("{}", AsFault(error).what());
}

}  // namespace lull
