// The status and the list of jobs, for people.
#pragma once

#include "lull/v1/status.pb.h"

namespace lull::cli {

std::string StatusForPeople(const v1::StatusReply& status);
std::string JobsForPeople(const v1::ListReply& list);

// Their parts, which `lull top` shares. A job's particulars follow its title.
std::string Title(const v1::JobStatus& job);
std::string Particulars(const v1::JobStatus& job);
std::string Doing(const v1::MemberStatus& member);
std::string HumanSeconds(double seconds);
std::string HumanRate(double per_second);

}  // namespace lull::cli
