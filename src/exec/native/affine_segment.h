// The start of a trace's path, as far as its addresses and guessed guards are affine. All is checked beforehand, so
// those are never computed lane by lane, and no access compares its lanes with its pattern.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "exec/native/affine.h"
#include "exec/native/trace_path.h"

namespace warpgrind::exec {

// Accesses at fixed distances from one address, which are located together. Compiled code reads and writes it.
struct AccessGroup {
  struct Member {
    AccessPattern* pattern;
    std::int64_t offset;  // of its lowest address, from the group's
  };

  static bool move_to_page(AccessGroup& group, std::uint64_t lowest) {
    return group.valid.move_to_page(*group.memory, lowest, group.span);
  }

  ValidRange valid;           // in global memory
  std::byte* host = nullptr;  // of the lowest address, for the warp at hand
  std::uint32_t repeats = 0;  // as in an AccessPattern
  std::array<std::uintptr_t, 32> earlier_hosts{};

  const isa::AddressSpace* memory = nullptr;  // null for shared memory
  // The address is the pair (high, low), plus the pair (added_high, added), plus `offset`.
  Scalar low, high, added, added_high;
  std::int64_t offset = 0;
  std::uint32_t span = 0, phase = 0, phase_mask = 0;  // of the lowest address
  std::vector<Member> members;
};

struct AffineSegment {
  struct Step {
    bool is_affine = false;
    std::vector<std::pair<Place, Affine>> results;  // if so
    std::uint32_t group = 0;                        // of an access
    std::int64_t offset = 0;                        // as its member's
  };

  std::size_t first = 0;    // in the path
  std::vector<Step> steps;  // none if no access is affine
  ScalarProgram program;
  std::vector<std::pair<isa::Predicate, bool>> guards;  // that were set before it, and are guessed
  std::vector<AccessGroup> groups;
  SamePatterns patterns;
  bool was_cut = false;  // so another sample may give a longer one
};

// `sample` is about to execute the path, with all its lanes.
std::unique_ptr<AffineSegment> find_affine_segment(std::span<const PathStep> path, const LaunchConstants& constants,
                                                   const RepeatedAccesses& accesses, const isa::Warp& sample);

}  // namespace warpgrind::exec
