#include "span/relay.h"

#include "log.h"
#include "process.h"
#include "wire/text.h"

namespace lull {

Relay::Relay(Facilities& facilities, const v1::Join& first, std::function<void()> on_gone)
    : facilities_(facilities),
      name_(first.job()),
      id_(first.rank().job()),
      on_gone_(std::move(on_gone)),
      uplink_(facilities, first.home(), std::bind_front(&Relay::OnFrame, this),
              std::bind_front(&Relay::OnLoss, this)) {}

Relay::~Relay() {
  for (const auto& [number, channel] : channels_) channel.link->job = nullptr;
  facilities_.quota.Update({.links = channels_.size()}, {});
  facilities_.note_change();
}

void Relay::Receive(Link& link, v1::Request& request) {
  v1::Frame frame;
  if (link.job == nullptr) {
    Open(link);
    frame.set_pid(link.peer().pid);
    request.mutable_join()->clear_home();
  } else if (!uplink_.open()) {
    const uint32_t channel = link.channel;
    link.Tell(Fault(v1::CODE_INVALID, "a request came before the join was answered").AsLastReply());
    return Close(channel);
  }
  frame.set_channel(link.channel);
  // The frame only borrows the request, which may lie in an arena.
  frame.unsafe_arena_set_allocated_request(&request);
  uplink_.Send(frame);
  std::ignore = frame.unsafe_arena_release_request();
}

void Relay::Open(Link& link) try {
  link.job = this;
  do {
    link.channel = ++last_channel_;
  } while (link.channel == 0 || channels_.contains(link.channel));
  facilities_.quota.Update({}, {.links = 1});
  Channel& channel = channels_[link.channel];
  channel.link = &link;
  // A forked child keeps the socket open, so the process is watched too.
  if (Fd process = OpenProcess(link.peer().pid)) {
    channel.process.emplace(facilities_.reactor, std::move(process), [this, &link] {
      const uint32_t number = link.channel;
      if (!link.Drain()) return;
      link.Tell(ProcessEnded().AsLastReply());
      Close(number);
    });
  }
} catch (const Fault& fault) {
  Log("{}", fault.what());  // its connection will still tell of its death
}

void Relay::Lose(Link& link) {
  link.job = nullptr;
  Close(link.channel);
}

void Relay::Close(uint32_t channel) {
  v1::Frame frame;
  frame.set_channel(channel);
  frame.set_closed(true);
  uplink_.Send(frame);
  channels_.erase(channel);
  facilities_.quota.Update({.links = 1}, {});
  if (channels_.empty()) CallCopy(on_gone_);
}

void Relay::OnFrame(v1::Frame& frame) {
  if (frame.has_status()) return inquiries_.Answer(*frame.mutable_status());
  if (frame.has_changed()) return facilities_.note_change();
  const auto found = channels_.find(frame.channel());
  if (found == channels_.end()) return;
  Link& link = *found->second.link;
  if (frame.reply().has_welcome()) {
    id_ = frame.reply().welcome().ticket().job();
    *frame.mutable_reply()->mutable_welcome()->mutable_home() = uplink_.home();
    facilities_.note_change();
  }
  const bool over = !frame.has_reply() || frame.reply().last();  // and then the link may be freed
  frame.has_reply() ? link.Tell(std::move(*frame.mutable_reply())) : link.HangUp();
  if (over) Close(frame.channel());
}

void Relay::OnLoss(const Fault& fault) {
  if (uplink_.open()) Log("job {:016x}: {}", id_, fault.what());
  for (const auto& [number, channel] : channels_) {
    uplink_.open() ? channel.link->HangUp() : channel.link->Tell(fault.AsLastReply());
  }
  facilities_.quota.Update({.links = std::exchange(channels_, {}).size()}, {});
  CallCopy(on_gone_);
}

void Relay::AddTo(const std::shared_ptr<Survey>& survey) {
  v1::JobStatus* status = survey->reply().add_jobs();
  status->set_id(fmt::format("{:016x}", id_));
  status->set_name(name_);
  status->set_uid(facilities_.user);
  status->set_home(Printable(uplink_.home().host()));
  status->set_home_silent(true);
  uplink_.Send(inquiries_.Add(survey, [status](v1::JobStatus& answer) {
    answer.set_uid(status->uid());
    *status = std::move(answer);
  }));
}

}  // namespace lull
