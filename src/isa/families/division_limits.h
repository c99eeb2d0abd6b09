// The exponents for which the short sequence around MUFU.RCP is enough for a division, as FCHK judges it. They are the
// card's, from a sweep of all pairs of exponents.
#pragma once

#include "isa/lanes.h"

namespace warpgrind::isa {

struct ExponentRange {
  i32 low, high;
};

inline constexpr ExponentRange kQuickDividends{25, 254}, kQuickDivisors{2, 251};
inline constexpr ExponentRange kQuickQuotients{-124, 126};  // the first less the second

}  // namespace warpgrind::isa
