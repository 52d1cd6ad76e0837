// What fork and exit mean for the clients of a process.
#pragma once

namespace lull {

class Session;

// gRPC's threads and sockets do not survive a fork, and using them would harm the parent.
void NoteUseOfGrpc();
inline bool forked_after_use = false;
inline bool IsForkedChild() { return forked_after_use; }
[[noreturn]] void RefuseForkedChild();

// So that what a program has submitted arrives, even if it exits without detaching.
void SyncAtExit(Session& session);
void ForgetAtExit(Session& session);

}  // namespace lull
