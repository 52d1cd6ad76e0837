// Turns a broker that a rank has started into a process of its own.
#pragma once

#include <string>

namespace lull {

// Sheds what was inherited from the rank: session, descriptors, core binding and
// working directory. Returns in a child, and the parent exits. Call it before anything is opened.
void LeaveParent();

// Sends standard error to `log_path`. The client that started us reads the old one to its end, and
// so learns that we are ready, or why not.
void LeaveStandardError(const std::string& log_path);

}  // namespace lull
