#include "core/stored.h"

namespace lull {

v1::StoredQueue AsStored(const Queue& queue) {
  v1::StoredQueue stored;
  stored.mutable_settings()->set_attempts(queue.attempts);
  stored.mutable_settings()->set_keep_open(queue.keep_open);
  stored.set_finished(queue.finished);
  stored.set_stopped(queue.stopped);
  stored.set_was_retired(queue.was_retired);
  stored.set_lost_submitter(queue.lost_submitter);
  stored.mutable_outcomes()->Add(queue.outcomes.begin(), queue.outcomes.end());
  stored.set_retried(queue.retried);
  return stored;
}

v1::StoredAccount AsStored(const Account& account) {
  v1::StoredAccount stored;
  stored.set_seat(account.seat->id);
  stored.set_submitted(account.submitted);
  stored.set_known(account.known);
  stored.set_acknowledged(account.mailbox.acknowledged());
  stored.set_closed(account.closed);
  stored.set_scanned(account.scanned);
  return stored;
}

void SetFromStored(Queue& queue, const v1::StoredQueue& stored) {
  queue.attempts =
      stored.settings().has_attempts() ? stored.settings().attempts() : Queue::kUsualAttempts;
  queue.keep_open = stored.settings().keep_open();
  queue.finished = stored.finished();
  queue.stopped = stored.stopped();
  queue.was_retired = stored.was_retired();
  queue.lost_submitter = stored.lost_submitter();
  std::copy_n(stored.outcomes().begin(),
              std::min<size_t>(stored.outcomes_size(), queue.outcomes.size()),
              queue.outcomes.begin());
  queue.retried = stored.retried();
}

void SetFromStored(Account& account, const v1::StoredAccount& stored) {
  account.submitted = stored.submitted();
  account.known = stored.known();
  account.mailbox = Mailbox(stored.acknowledged());
  account.closed = stored.closed();
  account.scanned = stored.scanned();
}

}  // namespace lull
