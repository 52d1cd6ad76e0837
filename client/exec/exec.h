// `lull exec`: runs a program with the drop-in preloaded.
#pragma once

namespace lull::exec {

inline constexpr const char* kSummary = "Run an unchanged MPI program that sleeps while it waits.";

// Both take the arguments of main.
bool IsAskedFor(int count, char** arguments);

// Replaces this process. It returns, with an exit status, only after the help or an error message.
int Run(int count, char** arguments);

}  // namespace lull::exec
