// One line for a terminal, which is cut off at the terminal's width.
#pragma once

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <string>

#include "wire/whereabouts.h"

namespace lull::cli {

// Each is the number that selects it in an escape sequence.
enum class Ink { kPlain = 0, kBold = 1, kDim = 2, kRed = 31, kGreen = 32, kBlue = 34 };

struct Screen {
  // What is no terminal has 80 columns, and no end or colour.
  static Screen Of(int fd) {
    winsize size{};
    if (ioctl(fd, TIOCGWINSZ, &size) != 0) return {};
    return {size.ws_col > 0 ? size.ws_col : 80, size.ws_row > 0 ? size.ws_row : 24,
            Environment("NO_COLOR").empty()};
  }

  int columns = 80;
  int rows = 1 << 20;
  bool colour = false;
};

inline int WidthOf(std::string_view text) {
  // fmt pads by the columns that the text takes.
  const size_t roomy = 2 * text.size();
  return static_cast<int>(roomy - (fmt::formatted_size("{:{}}", text, roomy) - text.size()));
}

class ScreenLine {
 public:
  explicit ScreenLine(const Screen& screen) : room_(screen.columns), colour_(screen.colour) {}

  // `text` must be printable.
  ScreenLine& Add(std::string text, Ink ink = Ink::kPlain) {
    if (room_ <= 0 || text.empty()) return *this;
    if (WidthOf(text) > room_) text = Shortened(text, room_);
    room_ -= WidthOf(text);
    text_ += colour_ && ink != Ink::kPlain
                 ? fmt::format("\x1b[{}m{}\x1b[m", static_cast<int>(ink), text)
                 : text;
    return *this;
  }

  static std::string Shortened(const std::string& text, int width) {
    std::string kept = text;
    for (int letters = width - 1; WidthOf(kept) > width; --letters)
      kept = fmt::format("{:.{}}…", text, letters);
    return kept;
  }

  int room() const { return room_; }
  const std::string& text() const { return text_; }

 private:
  int room_;
  bool colour_;
  std::string text_;
};

}  // namespace lull::cli
