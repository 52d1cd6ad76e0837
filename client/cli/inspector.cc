#include "cli/inspector.h"

#include "wire/fault.h"

namespace lull::cli {

Inspector::Inspector(const NamedJob& job) : stream_(Dial(job.broker, /*start=*/true)) {
  v1::Request request;
  request.mutable_join()->set_job(job.name);
  request.mutable_join()->set_inspect(true);
  Ask(request);
}

v1::Reply Inspector::Ask(const v1::Request& request) {
  stream_.Send(request.SerializeAsString());
  v1::Reply reply;
  if (!stream_.Receive(reply)) throw Fault(v1::CODE_NO_BROKER, "lost the broker; try again");
  if (reply.code() != v1::CODE_OK) throw Fault(reply.code(), "{}", reply.message());
  return reply;
}

void Inspector::Read(v1::Read::Table table, const std::function<void(v1::Record&)>& visit) {
  v1::Request request;
  v1::Read& read = *request.mutable_read();
  read.set_table(table);
  for (v1::Reply page; !(page = Ask(request)).rows().empty();) {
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
