#include "cli/inspector.h"

#include "wire/fault.h"
#include "wire/protocol.h"

namespace lull::cli {

Inspector::Inspector(NamedJob job, const std::function<bool()>& unwanted) : job_(std::move(job)) {
  v1::Request request;
  request.mutable_join()->set_job(job_.name);
  request.mutable_join()->set_inspect(true);
  request.mutable_join()->set_protocol(kProtocol);
  v1::Reply reply;
  for (int attempt = 1; !stream_ || !stream_->Receive(reply); ++attempt) {
    if (attempt > kAttemptsToConnect) throw LostJob(job_);
    stream_.emplace(Dial(job_.broker, /*start=*/true));
    stream_->Send(request.SerializeAsString());
    while (unwanted && !stream_->AwaitReadable(Clock::now() + std::chrono::milliseconds(100))) {
      if (unwanted()) throw LostJob(job_);
    }
  }
  if (reply.code() != v1::CODE_OK) throw Fault(reply.code(), "{}", reply.message());
}

void Inspector::Read(v1::Read::Table table, const std::function<void(v1::Record&)>& visit) {
  v1::Read read;
  read.set_table(table);
  while (ReadPage(read, visit, nullptr)) continue;
}

std::optional<Fault> Inspector::ReadIntact(v1::Read::Table table,
                                           const std::function<void(v1::Record&)>& visit) {
  v1::Read read;
  read.set_table(table);
  std::optional<Fault> damage;
  while (ReadPage(read, visit, &damage)) continue;
  return damage;
}

bool Inspector::ReadPage(v1::Read& read, const std::function<void(v1::Record&)>& visit,
                         std::optional<Fault>* damage) {
  v1::Request request;
  *request.mutable_read() = read;
  stream_->Send(request.SerializeAsString());
  v1::Reply page;
  if (!stream_->Receive(page)) throw LostJob(job_);
  if (page.code() != v1::CODE_OK) {
    if (damage == nullptr || page.last()) throw Fault(page.code(), "{}", page.message());
    if (!*damage) *damage = Fault(page.code(), "{}", page.message());
  }
  read.set_skipped(read.skipped() + page.rows_size());
  for (const std::string& row : page.rows()) {
    v1::Records records;
    if (!records.ParseFromString(row))
      throw Fault(v1::CODE_STORAGE, "the job's journal is damaged");
    for (v1::Record& record : *records.mutable_records()) visit(record);
  }
  return !page.rows().empty();
}

}  // namespace lull::cli
