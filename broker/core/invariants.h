// What holds of a ledger between any two events. Tests check it after every step.
#pragma once

#include "core/ledger.h"

namespace lull {

// Both throw std::logic_error with the invariant that is broken.
void CheckInvariants(const Ledger& ledger);
void Require(bool holds, const char* invariant);

}  // namespace lull
