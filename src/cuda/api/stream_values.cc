// A stream's waits for a word of memory, and its writes to one.
#include "cuda/device.h"
#include "cuda/entry.h"

namespace warpgrind::cuda {
namespace {

// CUstreamBatchMemOpParams
struct BatchedOperation {
  enum Type : int { kWait32 = 1, kWrite32, kFlush, kWait64, kWrite64, kBarrier };

  int type;
  const void* address;
  std::uint64_t value;
  unsigned flags;
  std::uint64_t reserved[2];
};

ValueOperations checked(Device& device, std::span<const BatchedOperation> batch) {
  using enum BatchedOperation::Type;
  constexpr unsigned kFlushAfterWait = 1U << 30;
  ValueOperations work;
  for (const BatchedOperation& given : batch) {
    if (given.type == kFlush || given.type == kBarrier) continue;
    require(given.type >= kWait32 && given.type <= kWrite64);
    const bool is_wide = given.type >= kWait64, waits = given.type == kWait32 || given.type == kWait64;
    const auto until = static_cast<ValueOperation::Condition>(given.flags & ~kFlushAfterWait);
    const ValueOperation& added = work.operations.emplace_back(ValueOperation{
        given.address, is_wide ? 8U : 4U, is_wide ? given.value : static_cast<std::uint32_t>(given.value),
        waits ? std::optional(until) : std::nullopt});
    require(!waits || until <= ValueOperation::Condition::Nor);
    device.memory.check(Fill{.start = added.address, .width = added.bytes});
    require(to_address(added.address) % added.bytes == 0);
  }
  return work;
}

}  // namespace

WARPGRIND_API cuStreamBatchMemOp_v2(Stream* stream, unsigned count, const BatchedOperation* batch, unsigned flags) {
  return guarded([&](Device& device) {
    require(batch && flags == 0);
    device.submit(stream, checked(device, {batch, count}));
  });
}
WARPGRIND_ALIAS(cuStreamBatchMemOp, cuStreamBatchMemOp_v2);

WARPGRIND_API cuStreamWaitValue32_v2(Stream* stream, const void* address, std::uint32_t value, unsigned flags) {
  const BatchedOperation operation{BatchedOperation::kWait32, address, value, flags};
  return cuStreamBatchMemOp_v2(stream, 1, &operation, 0);
}
WARPGRIND_ALIAS(cuStreamWaitValue32, cuStreamWaitValue32_v2);

WARPGRIND_API cuStreamWaitValue64_v2(Stream* stream, const void* address, std::uint64_t value, unsigned flags) {
  const BatchedOperation operation{BatchedOperation::kWait64, address, value, flags};
  return cuStreamBatchMemOp_v2(stream, 1, &operation, 0);
}
WARPGRIND_ALIAS(cuStreamWaitValue64, cuStreamWaitValue64_v2);

WARPGRIND_API cuStreamWriteValue32_v2(Stream* stream, const void* address, std::uint32_t value) {
  const BatchedOperation operation{BatchedOperation::kWrite32, address, value};
  return cuStreamBatchMemOp_v2(stream, 1, &operation, 0);
}
WARPGRIND_ALIAS(cuStreamWriteValue32, cuStreamWriteValue32_v2);

WARPGRIND_API cuStreamWriteValue64_v2(Stream* stream, const void* address, std::uint64_t value) {
  const BatchedOperation operation{BatchedOperation::kWrite64, address, value};
  return cuStreamBatchMemOp_v2(stream, 1, &operation, 0);
}
WARPGRIND_ALIAS(cuStreamWriteValue64, cuStreamWriteValue64_v2);

}  // namespace warpgrind::cuda
