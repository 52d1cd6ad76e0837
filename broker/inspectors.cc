#include "inspectors.h"

namespace lull {

void Inspectors::Add(Link& link) {
  inspectors_[&link];
  link.Tell({});
}

void Inspectors::Serve(Link& link, const v1::Request& request, Journal& journal) {
  std::shared_ptr<bool>& token = inspectors_.at(&link);
  if (token != nullptr || !request.has_read() || !v1::Read::Table_IsValid(request.read().table())) {
    Remove(link);
    return link.Tell(
        Fault(v1::CODE_INVALID, "an inspector may only read, a page at a time").AsLastReply());
  }
  token = std::make_shared<bool>();
  journal.Read(request.read(), [this, &link, waiting = std::weak_ptr(token)](v1::Reply page) {
    if (waiting.expired()) return;
    inspectors_.at(&link).reset();
    link.Tell(std::move(page));
  });
}

void Inspectors::Dismiss(const v1::Reply& farewell) {
  for (const auto& [link, token] : std::exchange(inspectors_, {})) link->Tell(farewell);
}

bool Inspectors::AnyRelayed() const {
  return std::ranges::any_of(inspectors_, [](const auto& entry) { return entry.first->relayed(); });
}

}  // namespace lull
