// Finding a broker.
#pragma once

#include "deadline.h"
#include "lull/v1/invitation.pb.h"
#include "wire/fd.h"

namespace lull {

// $LULL_SOCKET, else the user's or the system's service if one listens, else the private broker.
v1::Address LocateBroker();

// The same for a job. One that is named by a folder has a private broker of its own, and its name
// becomes the folder's full path. `create` makes the folder if need be.
v1::Address LocateBrokerOf(std::string& job, bool create);

// The same for a name that has been through LocateBrokerOf, perhaps on another node.
v1::Address BrokerFor(const std::string& job);

// Those that run for jobs named by folders, or have run.
std::vector<v1::Address> BrokersForFolders();

// A broker that exits for want of members, or is killed, may drop a first connection.
inline constexpr int kAttemptsToConnect = 3;

// Connects, or throws a Fault. A private broker is started if `start` and it is not running;
// without `start` that gives an empty Fd. It waits for a broker whose listen queue is full, until
// the deadline and for 30 s at most.
Fd Dial(const v1::Address& address, bool start, Deadline deadline = kNever);

}  // namespace lull
