#include "resend_log.h"

namespace lull {
namespace {

constexpr size_t kLargeBytes = 128 << 10;
constexpr size_t kSpareBytes = 32 << 20;

}  // namespace

const std::string& ResendLog::Add(v1::Request& request, size_t update_bytes) {
  if (request.updates().empty()) {
    request.SerializeToString(&without_updates_);
    return *(last_ = &without_updates_);
  }
  for (v1::Update& update : *request.mutable_updates()) update.set_sequence(++sequence_);
  std::string& message = messages_.emplace_back();
  if (update_bytes >= kLargeBytes && !spare_.empty()) {
    message = std::move(spare_.back());
    spare_.pop_back();
  }
  request.SerializeToString(&message);
  unpaced_bytes_ += message.size() + sizeof(std::string);
  return *(last_ = &message);
}

void ResendLog::ConfirmAll() {
  Drop(messages_.size());
  paced_ = paced_bytes_ = unpaced_bytes_ = 0;
}

void ResendLog::ConfirmPace() {
  Drop(paced_);
  paced_ = messages_.size();
  paced_bytes_ = std::exchange(unpaced_bytes_, 0);
}

void ResendLog::Drop(size_t count) {
  for (; count > 0; --count, messages_.pop_front()) {
    std::string& message = messages_.front();
    if (message.size() >= kLargeBytes && spare_.size() * message.size() < kSpareBytes) {
      spare_.push_back(std::move(message));
    }
  }
}

std::deque<std::string> ResendLog::Unconfirmed() const {
  std::deque<std::string> again;
  for (const std::string& message : messages_) {
    v1::Request request;
    request.ParseFromString(message);
    request.clear_wait();
    request.clear_seconds();
    again.push_back(request.SerializeAsString());
  }
  return again;
}

v1::Request ResendLog::LastWait() const {
  v1::Request request;
  request.ParseFromString(*last_);
  request.clear_updates();
  return request;
}

void ResendLog::Trim() {
  spare_.clear();
  // It may yet be needed, but a smaller message may have left most of its room unused.
  without_updates_.shrink_to_fit();
  for (std::string& message : messages_) message.shrink_to_fit();
}

}  // namespace lull
