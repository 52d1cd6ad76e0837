#include "journal/worker_thread.h"

#include <sys/eventfd.h>

#include <filesystem>

#include "wire/text.h"

namespace lull {

WorkerThread::WorkerThread(Reactor& reactor)
    : finished_(reactor, Fd(Checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd")),
                [this] { Finish(); }),
      thread_([this] { Run(); }) {}

WorkerThread::~WorkerThread() {
  {
    const std::lock_guard lock(mutex_);
    quit_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void WorkerThread::Start(std::function<void()> work, Done done) {
  done_ = std::move(done);
  {
    const std::lock_guard lock(mutex_);
    work_ = std::move(work);
  }
  wake_.notify_one();
}

void WorkerThread::Run() {
  pthread_setname_np(pthread_self(), "lull-journal");
  std::unique_lock lock(mutex_);
  for (;;) {
    wake_.wait(lock, [this] { return quit_ || work_ != nullptr; });
    if (work_ == nullptr) return;
    try {
      std::exchange(work_, nullptr)();
    } catch (const std::filesystem::filesystem_error& error) {
      failure_ = Fault(v1::CODE_STORAGE, "{}", Printable(error.what()));
    } catch (const std::exception& error) {
      failure_ = AsFault(error);
    }
    lock.unlock();
    eventfd_write(finished_.fd(), 1);
    lock.lock();
  }
}

void WorkerThread::Finish() {
  if (eventfd_t count = 0; eventfd_read(finished_.fd(), &count) != 0) return;
  std::unique_lock lock(mutex_);
  const std::optional<Fault> failure = std::exchange(failure_, std::nullopt);
  lock.unlock();
  std::exchange(done_, nullptr)(failure);
}

}  // namespace lull
