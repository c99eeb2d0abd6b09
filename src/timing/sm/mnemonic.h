#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace warpgrind::timing {

// "IMAD.WIDE.U32", from an instruction's text.
class Mnemonic {
 public:
  explicit Mnemonic(std::string_view text) {
    if (text.starts_with('@')) text.remove_prefix(text.find(' ') + 1);
    parts_ = split(text.substr(0, text.find(' ')), '.');
  }
  bool is(std::string_view opcode) const { return parts_.front() == opcode; }
  bool has(std::string_view modifier) const { return std::ranges::find(parts_, modifier) != parts_.end(); }

 private:
  std::vector<std::string_view> parts_;
};

}  // namespace warpgrind::timing
