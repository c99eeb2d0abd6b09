// An unrolled loop loads from a few address registers at many offsets. One check of each register then stands for all
// its loads, and they become part of the arithmetic around them, which keeps its values in the host's registers.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "exec/repeated_accesses.h"

namespace warpgrind::exec {

// The loads of consecutive instructions, among which there is no store.
class FusedLoads {
 public:
  static constexpr std::size_t kMostGroups = 7;
  // Wider groups would often reach into another page.
  static constexpr std::int64_t kFarthestMember = 1 << 17;

  // Each lane reads at `hosts[group] + offset + lanes[lane]`.
  struct Source {
    std::uint32_t group = 0;
    std::int32_t offset = 0;
    isa::Row lanes;
  };

  FusedLoads(const LaunchConstants& constants, const RepeatedAccesses& accesses);

  static bool is_worth_fusing(const isa::Instruction& access, const AccessPattern& pattern);

  // In the program's order. The first gives nothing for a load that cannot join, which then ends the series.
  std::optional<Source> add_load(const isa::Instruction& load, AccessPattern& pattern);
  void add_arithmetic(const isa::Instruction& instruction) { earlier_.push_back(&instruction); }
  std::size_t group_count() const { return groups_.size(); }

  // Before the first instruction. If every load will repeat its pattern, this sets `hosts` and returns true.
  bool (*const locate)(FusedLoads&, const isa::Warp&);
  std::array<const std::byte*, kMostGroups> hosts{};

 private:
  struct Locate;

  struct Member {
    AccessPattern* pattern;
    std::int32_t offset;  // from the first's address
    bool prefetches;
  };
  struct Group {
    const isa::Instruction* first;
    AccessOperands operands;
    AccessPattern pattern;            // as the first's was
    std::int64_t least = 0, end = 0;  // of the bytes that are read, from the first's lowest address
    std::vector<Member> members;
  };

  bool is_written(isa::Operand operand) const;
  static bool takes(const Group& group, const isa::Instruction& load, const AccessPattern& pattern);

  const LaunchConstants& constants_;
  SamePatterns patterns_;
  std::vector<Group> groups_;
  std::vector<const isa::Instruction*> earlier_;
};

}  // namespace warpgrind::exec
