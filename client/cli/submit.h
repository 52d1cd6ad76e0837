// `lull submit` and `lull retry`. Each is a launch of the job with one rank, which leaves at once.
#pragma once

#include "cli/named_job.h"
#include "cli/task_file.h"

namespace lull::cli {

// Unless `append`, the file must begin as the queue did, and only the rest is added.
void Submit(const NamedJob& job, const std::string& queue, const TaskFile& file, bool append);

void Retry(const NamedJob& job);

}  // namespace lull::cli
