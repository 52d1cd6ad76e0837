// What MPI_Finalize does for attached clients: it makes them leave, and then sleeps until the other
// ranks have left too, since MPI's own wait for them is busy.
#pragma once

#include <lull/bridge.h>

namespace lull {

void LeaveAtFinalize(lull_client* client, const lull_invitation& invitation);

// Makes no MPI call, so it may come on any thread, or after MPI has ended.
void ForgetAtFinalize(lull_client* client);

}  // namespace lull
