#include "cli/inspector.h"

#include "wire/fault.h"

namespace lull::cli {

Inspector::Inspector(NamedJob job, const std::function<bool()>& unwanted)
    : job_(std::move(job)), stream_(Dial(job_.broker, /*start=*/true)) {
  v1::Request request;
  request.mutable_join()->set_job(job_.name);
  request.mutable_join()->set_inspect(true);
  stream_.Send(request.SerializeAsString());
  while (unwanted && !stream_.AwaitReadable(std::chrono::milliseconds(100))) {
    if (unwanted()) throw LostJob(job_);
  }
  Receive();
}

v1::Reply Inspector::Receive() {
  v1::Reply reply;
  if (!stream_.Receive(reply)) throw LostJob(job_);
  if (reply.code() != v1::CODE_OK) throw Fault(reply.code(), "{}", reply.message());
  return reply;
}

void Inspector::Read(v1::Read::Table table, const std::function<void(v1::Record&)>& visit) {
  v1::Request request;
  v1::Read& read = *request.mutable_read();
  read.set_table(table);
  for (;;) {
    stream_.Send(request.SerializeAsString());
    const v1::Reply page = Receive();
    if (page.rows().empty()) return;
    read.set_skipped(read.skipped() + page.rows_size());
    for (const std::string& row : page.rows()) {
      v1::Records records;
      if (!records.ParseFromString(row))
        throw Fault(v1::CODE_STORAGE, "the job's journal is damaged");
      for (v1::Record& record : *records.mutable_records()) visit(record);
    }
  }
}

}  // namespace lull::cli
