#include "cli/task_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>

#include <array>

#include "cli/encoding.h"
#include "wire/fault.h"
#include "wire/fd.h"
#include "wire/text.h"

namespace lull::cli {
namespace {

constexpr size_t kLargestFile = 1 << 30;
constexpr size_t kLongestArgument = (128 << 10) - 1;  // that Linux passes to a program
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string Contents(const std::string& path, const std::string& name) {
  const Fd file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  std::array<char, 1 << 16> block;
  ssize_t size = file ? 1 : -1;
  while (size > 0 && (size = TEMP_FAILURE_RETRY(read(*file, block.data(), block.size()))) > 0) {
    if (bytes.size() + size > kLargestFile) {
      throw Fault(v1::CODE_TOO_LARGE,
                  "{} is over the limit of {}; submit it in parts, with --append", name,
                  HumanBytes(kLargestFile));
    }
    bytes.append(block.data(), size);
  }
  if (size < 0) throw Fault(v1::CODE_INVALID, "cannot read {}: {}", name, SystemMessage());
  return bytes;
}

}  // namespace

TaskFile::TaskFile(const std::string& path)
    : name_(path == "-" ? "standard input" : Printable(path)), text_(Contents(path, name_)) {
  if (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF")) {
    text_ = Recode(text_, "UTF-16", "UTF-8").value_or(text_);
  }
  absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text_);
  for (std::string_view rest = text_; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    // On any line, since files get joined.
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    if (line.find('\0') != std::string_view::npos) {
      throw Fault(v1::CODE_INVALID,
                  "{} has a zero byte, which no argument can; save it as UTF-8 text",
                  PlaceOf(line));
    }
    if (line.size() > kLongestArgument) {
      throw Fault(v1::CODE_TOO_LARGE,
                  "{} has {}, and Linux allows an argument under 128 KiB; put the "
                  "data in a file, and submit its name",
                  PlaceOf(line), HumanBytes(line.size()));
    }
    if (!std::ranges::all_of(line, absl::ascii_isspace)) tasks_.push_back(line);
  }
}

void TaskFile::RequireSome() const {
  if (tasks_.empty()) throw Fault(v1::CODE_INVALID, "{} has no tasks; put one on each line", name_);
}

std::string TaskFile::PlaceOf(std::string_view task) const {
  return fmt::format("line {} of {}", 1 + std::count(text_.data(), task.data(), '\n'), name_);
}

}  // namespace lull::cli
