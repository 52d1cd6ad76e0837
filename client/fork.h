// What fork means for the clients of a process.
#pragma once

namespace lull {

// gRPC's threads and sockets do not survive a fork, and using them would harm the parent.
void NoteUseOfGrpc();
inline bool forked_after_use = false;
inline bool IsForkedChild() { return forked_after_use; }
[[noreturn]] void RefuseForkedChild();

}  // namespace lull
