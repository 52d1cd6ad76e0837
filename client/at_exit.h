// What the end of a process means for its clients.
#pragma once

#include <lull/lull.h>

namespace lull {

// So that what a program has submitted arrives, even if it exits without detaching.
void SyncAtExit(lull_client& client);
void ForgetAtExit(lull_client& client);

// For an error that the program cannot be told, as in a destructor or in MPI_Finalize. Prints
// `message`, and turns an exit with status 0 into one with `code`.
void FailAtExit(lull_code code, const char* message);

}  // namespace lull
