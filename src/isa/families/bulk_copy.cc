#include "isa/families/bulk_copy.h"

#include <cstring>

#include "isa/addressing.h"
#include "isa/families/mbarrier.h"
#include "isa/opcode_table.h"

namespace warpgrind::isa {
namespace {

// The sources are the destination's address, the source's, and the size in these units.
constexpr u32 kUnitBytes = 16;
constexpr u32 kToShared = 1;  // in `mode`

void copy_in_bulk(Warp& warp, const Instruction& in, LaneMask, Effects&) {
  const BulkCopy copy = bulk_copy_of(warp, in);
  const u32 lane = first_lane(warp.active);
  const auto unit = [&](Space space, MemoryOp op, u32 offset) {
    return locate(warp, space, op, lane, (space == Space::Shared ? copy.shared : copy.global) + offset, kUnitBytes);
  };
  const Space from = copy.to_shared ? Space::Global : Space::Shared,
              to = copy.to_shared ? Space::Shared : Space::Global;
  for (u32 offset = 0; offset < copy.bytes; offset += kUnitBytes)
    std::memcpy(unit(to, MemoryOp::Store, offset), unit(from, MemoryOp::Load, offset), kUnitBytes);
  if (copy.to_shared) complete_bytes(locate(warp, Space::Shared, MemoryOp::Atomic, lane, copy.barrier, 8), copy.bytes);
}

void take_address(Decoder& d, u32 words) {
  const std::vector<std::string_view> terms = address_terms(d.next_text());
  if (terms.size() != 1) d.refuse("a bulk copy's address with an offset");
  d.src_words_from(terms.front(), words);
}

Handler decode_bulk_copy(Decoder& d) {
  const bool to_shared = d.require_any({".G", ".S"});
  if (!d.take(to_shared ? ".G" : ".S") || d.take(".MULTICAST")) d.refuse("warpgrind lacks thread block clusters");
  d.instruction().mode = to_shared ? kToShared : 0;
  take_address(d, 2);  // a shared address has the barrier's after it
  take_address(d, to_shared ? 2 : 1);
  d.src();
  if (d.peek().starts_with("desc[")) d.next_text();  // a cache hint
  return copy_in_bulk;
}

// Copies end at once, so there is nothing to fetch ahead or to commit.
Handler decode_without_effect(Decoder& d) {
  d.take(".L2");
  while (d.operands_left()) d.next_text();
  return [](Warp&, const Instruction&, LaneMask, Effects&) {};
}

constexpr OpDef kOps[] = {
    {.name = "UBLKCP", .decode = decode_bulk_copy, .uniform = true},
    {.name = "UBLKPF", .decode = decode_without_effect, .uniform = true},
    {.name = "UTMACMDFLUSH", .decode = decode_without_effect, .uniform = true},
};

}  // namespace

bool is_bulk_copy(const Instruction& in) { return in.handler == copy_in_bulk; }

BulkCopy bulk_copy_of(const Warp& warp, const Instruction& in) {
  const bool to_shared = in.mode & kToShared;
  const Row* shared = warp.rows(in.src[to_shared ? 0 : 1]);
  return {to_shared, Source<u64, false>(warp, in.src[to_shared ? 1 : 0])[0], shared[0][0],
          (*warp.rows(in.src[2]))[0] * kUnitBytes, to_shared ? shared[1][0] : 0};
}

Family bulk_copy_ops() { return kOps; }

}  // namespace warpgrind::isa
