#include "stage.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include "wire/payloads.h"

namespace lull {
namespace {

using Words = std::vector<std::string>;

constexpr uint64_t kMaxTaskSize = 32;

// Removes every word "key=value" and returns the values.
Words TakeSettings(Words& words, const std::string& key) {
  Words values;
  std::erase_if(words, [&](const std::string& word) {
    if (!word.starts_with(key + "=")) return false;
    values.push_back(word.substr(key.size() + 1));
    return true;
  });
  return values;
}

v1::Change ChangeFrom(const std::string& kind, const std::string& name,
                      const std::string& operand) {
  v1::Change change;
  v1::Change::Kind parsed{};
  if (!v1::Change::Kind_Parse(absl::AsciiStrToUpper(kind), &parsed)) {
    throw std::invalid_argument("unknown verb " + kind);
  }
  change.set_kind(parsed);
  change.set_name(name);
  change.set_operand(std::stod(operand));
  return change;
}

void FillFinish(v1::Finish& finish, Words words) {
  for (const std::string& child : TakeSettings(words, "child")) {
    const Words parts = absl::StrSplit(child, ':');
    v1::Submit& submit = *finish.add_children();
    submit.set_queue(parts.at(0));
    Append(*submit.mutable_tasks(), parts.at(1));
  }
  for (const std::string& change : TakeSettings(words, "change")) {
    const Words parts = absl::StrSplit(change, ':');
    *finish.add_changes() = ChangeFrom(parts.at(0), parts.at(1), parts.at(2));
  }
  Append(*finish.mutable_results(), words.size() > 1 ? words[1] : absl::AsciiStrToUpper(words[0]));
}

std::string DescribeResults(const v1::Results& results) {
  Words items;
  PayloadReader reader(results.payloads());
  for (int at = 0; at < results.ids_size(); ++at) {
    const std::string_view data = reader.Next();
    const v1::Outcome outcome = results.outcomes(at);
    items.push_back(fmt::format("{}:{}", results.indexes(at),
                                outcome == v1::OUTCOME_DONE     ? std::string(data)
                                : outcome == v1::OUTCOME_FAILED ? fmt::format("failed({})", data)
                                                                : "cancelled"));
  }
  return fmt::format("has {}", fmt::join(items, " "));
}

}  // namespace

std::string Stage::Play(const std::string& line) {
  const Words words = absl::StrSplit(line, ' ', absl::SkipEmpty());
  const Words rest(words.begin() + std::min<int>(2, static_cast<int>(words.size())), words.end());
  if (words.at(0) == "launch") {
    Launch(words.at(1) == "-" ? "" : words[1], rest);
  } else if (words[0] == "pass") {
    now_ += std::chrono::seconds(std::stoi(words.at(1)));
    job_->Expire(now_, effects_);
  } else if (words.at(1) == "visits") {
    v1::Join join;
    join.set_guest(true);
    Admit(words[0], join);
  } else if (words[1] == "dies") {
    job_->Lose(now_, members_.at(words[0]), effects_);
  } else {
    v1::Request request = RequestFor(words[1], rest);
    job_->Apply(now_, members_.at(words[0]), request, effects_);
  }
  Words replies;
  for (const Delivery& delivery : std::exchange(effects_.send, {})) {
    replies.push_back(names_.at(delivery.to) + " " + Describe(delivery.reply));
  }
  std::ranges::sort(replies);
  return fmt::format("{}", fmt::join(replies, " | "));
}

void Stage::Launch(const std::string& job, const Words& ranks) {
  *this = {};
  job_ = std::make_unique<Job>(kMaxTaskSize);
  v1::Header header;
  header.set_id(1);
  header.set_name(job);
  header.set_ranks(ranks.size());
  job_->Launch(now_, header, {}, effects_);
  for (uint32_t rank = 0; rank < ranks.size(); ++rank) {
    v1::Join join;
    join.mutable_rank()->set_rank(rank);
    if (ranks[rank] != "...") Admit(ranks[rank], join);
  }
}

void Stage::Admit(const std::string& name, const v1::Join& join) {
  members_[name] = job_->Admit(now_, join, {}, effects_).ticket().member();
  names_[members_[name]] = name;
}

v1::Request Stage::RequestFor(const std::string& verb, Words words) {
  v1::Request request;
  for (const std::string& seconds : TakeSettings(words, "for")) {
    request.set_seconds(std::stod(seconds));
  }
  if (verb == "take") {
    for (const std::string& most : TakeSettings(words, "most")) {
      request.mutable_take()->set_most(std::stoi(most));
    }
    for (const std::string& queue : words) request.mutable_take()->add_queues(queue);
  } else if (verb == "collect") {
    request.mutable_collect()->set_queue(words.at(0));
  } else if (verb == "call") {
    request.mutable_call()->set_queue(words.at(0));
    request.mutable_call()->set_data(words.at(1));
  } else if (verb == "get") {
    request.set_get(words.at(0));
  } else if (verb == "leave") {
    request.set_leave(true);
  } else if (verb == "submit") {
    v1::Submit& submit = *request.add_updates()->mutable_submit();
    for (const std::string& text : TakeSettings(words, "priority")) {
      submit.set_priority(std::stod(text));
    }
    submit.set_queue(words.at(0));
    for (size_t at = 1; at < words.size(); ++at) Append(*submit.mutable_tasks(), words[at]);
  } else if (verb == "finish" || verb == "fail") {
    v1::Finish& finish = *request.add_updates()->mutable_finish();
    finish.add_ids(ids_[words.at(0)]);
    finish.set_failed(verb == "fail");
    FillFinish(finish, words);
  } else if (verb == "close") {
    request.add_updates()->set_close(words.at(0));
  } else if (verb == "stop") {
    request.add_updates()->set_stop(words.at(0));
  } else if (verb == "configure") {
    v1::Configure& settings = *request.add_updates()->mutable_configure();
    settings.set_queue(words.at(0));
    for (const std::string& text : TakeSettings(words, "attempts")) {
      settings.set_attempts(std::stoi(text));
    }
    for (const std::string& text : TakeSettings(words, "open")) {
      settings.set_keep_open(text == "yes");
    }
  } else {
    *request.add_updates()->mutable_change() = ChangeFrom(verb, words.at(0), words.at(1));
  }
  return request;
}

std::string Stage::Describe(const v1::Reply& reply) {
  if (reply.has_results()) return DescribeResults(reply.results());
  if (reply.has_value()) return fmt::format("reads {}", reply.value());
  if (reply.has_tasks()) {
    std::string text = "takes";
    PayloadReader reader(reply.tasks().payloads());
    for (int at = 0; at < reply.tasks().ids_size(); ++at) {
      const std::string data(reader.Next());
      ids_[data] = reply.tasks().ids(at);
      const uint32_t attempt = reply.tasks().attempts(at);
      text += attempt == 1 ? " " + data : fmt::format(" {}#{}", data, attempt);
    }
    return text;
  }
  const std::string code = absl::AsciiStrToLower(v1::Code_Name(reply.code()).substr(5));
  return reply.message().empty() ? code : fmt::format("{}: {}", code, reply.message());
}

}  // namespace lull
