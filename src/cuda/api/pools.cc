// Allocation in stream order, and its pools.
#include "cuda/device.h"
#include "cuda/entry.h"

namespace warpgrind::cuda {
namespace {

enum PoolAttribute : int {
  kFirstPolicy = 1,
  kLastPolicy = 3,
  kReleaseThreshold,
  kReserved,
  kMostReserved,
  kUsed,
  kMostUsed
};

constexpr int kPinned = 1, kManaged = 2;  // cudaMemAllocationType

// The start of cudaMemPoolProps.
struct PoolProperties {
  int allocation_type, handle_types;
  Location location;
  const void* windows_security;
  std::size_t max_bytes;
};

// Of a pool's attributes, from kReserved on.
std::uint64_t& account(Pool& pool, int attribute) {
  require(attribute >= kReserved && attribute <= kMostUsed);
  return *std::array{&pool.reserved_bytes, &pool.most_reserved_bytes, &pool.used_bytes,
                     &pool.most_used_bytes}[attribute - kReserved];
}

void reset_high_mark(Pool& pool, int attribute, const void* value) {
  require((attribute == kMostUsed || attribute == kMostReserved) && at(static_cast<const std::uint64_t*>(value)) == 0);
  account(pool, attribute) = account(pool, attribute - 1);
}

// From a cudaGraphMemAttributeType.
int as_pool_attribute(unsigned graph_attribute) {
  constexpr PoolAttribute kAttributes[] = {kUsed, kMostUsed, kReserved, kMostReserved};
  require(graph_attribute < std::size(kAttributes));
  return kAttributes[graph_attribute];
}

exec::MemoryKind kind_of(const Location& location, int allocation_type) {
  require(location.type != Location::kDevice || location.id == 0);
  if (allocation_type == kManaged) return exec::MemoryKind::Managed;
  require(allocation_type == kPinned && location.type >= Location::kDevice);
  return location.type == Location::kDevice ? exec::MemoryKind::Device : exec::MemoryKind::Pinned;
}

PoolChoice& on_card(Device& device, int ordinal = 0) {
  require_device(ordinal);
  return device.pool_choice(exec::MemoryKind::Device);
}

void allocate_in_stream(Device& device, void** pointer, std::size_t bytes, const Pool* pool, const Stream* stream) {
  at(pointer) = nullptr;
  if (!device.streams.captures(device.streams[stream])) {
    device.let_work_settle();
    *pointer = device.memory.allocate_from(device.pools.share(pool), bytes);
  } else if (bytes) {
    const GraphAllocation allocation = device.memory.allocate_for_graph(bytes);
    device.submit(stream, allocation);
    *pointer = const_cast<void*>(allocation.start);
  }
}

}  // namespace

WARPGRIND_API cudaMallocAsync(void** pointer, std::size_t bytes, Stream* stream) {
  return guarded([&](Device& device) { allocate_in_stream(device, pointer, bytes, on_card(device).current, stream); });
}
WARPGRIND_ALIAS(cuMemAllocAsync, cudaMallocAsync);

WARPGRIND_API cudaMallocFromPoolAsync(void** pointer, std::size_t bytes, Pool* pool, Stream* stream) {
  return guarded([&](Device& device) { allocate_in_stream(device, pointer, bytes, pool, stream); });
}
WARPGRIND_ALIAS(cuMemAllocFromPoolAsync, cudaMallocFromPoolAsync);

WARPGRIND_API cudaFreeAsync(const void* pointer, Stream* stream) {
  return guarded([&](Device& device) {
    if (!pointer) return;
    const exec::Allocation* allocation = device.memory.containing(pointer);
    require(!allocation || allocation->kind != exec::MemoryKind::Managed || device.memory.pool_of(pointer),
            Status::NotSupported);
    require(!device.streams[stream].capture || device.memory.is_graph_memory(pointer));
    device.submit(stream, GraphFree{pointer});
  });
}
WARPGRIND_ALIAS(cuMemFreeAsync, cudaFreeAsync);

WARPGRIND_API cudaMemPoolCreate(Pool** pool, const PoolProperties* properties) {
  return guarded([&](Device& device) {
    require(pool && properties);
    *pool = device.pools.add(Pool{kind_of(properties->location, properties->allocation_type), properties->handle_types,
                                  properties->max_bytes});
  });
}
WARPGRIND_ALIAS(cuMemPoolCreate, cudaMemPoolCreate);

WARPGRIND_API cudaMemPoolDestroy(Pool* pool) {
  return guarded([&](Device& device) {
    PoolChoice& choice = device.pool_choice(device.pools[pool].kind);
    require(pool != choice.initial);
    device.pools.remove(pool);
    if (pool == choice.current) choice.current = choice.initial;
  });
}
WARPGRIND_ALIAS(cuMemPoolDestroy, cudaMemPoolDestroy);

WARPGRIND_API cudaDeviceGetDefaultMemPool(Pool** pool, int ordinal) {
  return guarded_query([&](Device& device) { at(pool) = on_card(device, ordinal).initial; });
}
WARPGRIND_ALIAS(cuDeviceGetDefaultMemPool, cudaDeviceGetDefaultMemPool);

WARPGRIND_API cudaDeviceGetMemPool(Pool** pool, int ordinal) {
  return guarded_query([&](Device& device) { at(pool) = on_card(device, ordinal).current; });
}
WARPGRIND_ALIAS(cuDeviceGetMemPool, cudaDeviceGetMemPool);

WARPGRIND_API cudaMemGetDefaultMemPool(Pool** pool, const Location* location, int allocation_type) {
  return guarded_query(
      [&](Device& device) { at(pool) = device.pool_choice(kind_of(at(location), allocation_type)).initial; });
}
WARPGRIND_ALIAS(cuMemGetDefaultMemPool, cudaMemGetDefaultMemPool);

WARPGRIND_API cudaMemGetMemPool(Pool** pool, const Location* location, int allocation_type) {
  return guarded_query(
      [&](Device& device) { at(pool) = device.pool_choice(kind_of(at(location), allocation_type)).current; });
}
WARPGRIND_ALIAS(cuMemGetMemPool, cudaMemGetMemPool);

WARPGRIND_API cudaMemSetMemPool(const Location* location, int allocation_type, Pool* pool) {
  return guarded_query([&](Device& device) {
    require(device.pools[pool].kind == kind_of(at(location), allocation_type));
    device.pool_choice(pool->kind).current = pool;
  });
}
WARPGRIND_ALIAS(cuMemSetMemPool, cudaMemSetMemPool);

WARPGRIND_API cudaDeviceSetMemPool(int ordinal, Pool* pool) {
  return guarded_query([&](Device& device) { on_card(device, ordinal).current = &device.pools[pool]; });
}
WARPGRIND_ALIAS(cuDeviceSetMemPool, cudaDeviceSetMemPool);

WARPGRIND_API cudaMemPoolTrimTo(Pool* pool, std::size_t kept_bytes) {
  return guarded_query([&](Device& device) { device.pools[pool].trim_to(kept_bytes); });
}
WARPGRIND_ALIAS(cuMemPoolTrimTo, cudaMemPoolTrimTo);

// The one device can always reach a pool.
WARPGRIND_API cudaMemPoolSetAccess(Pool* pool) {
  return guarded_query([&](Device& device) { device.pools[pool]; });
}
WARPGRIND_ALIAS(cuMemPoolSetAccess, cudaMemPoolSetAccess);

WARPGRIND_API cudaMemPoolGetAccess(int* access, Pool* pool, const Location* location) {
  constexpr int kReadAndWrite = 3;
  return guarded_query([&](Device& device) {
    const bool host_can_reach = device.pools[pool].kind != exec::MemoryKind::Device;
    at(access) = host_can_reach || at(location).type == Location::kDevice ? kReadAndWrite : 0;
  });
}
WARPGRIND_ALIAS(cuMemPoolGetAccess, cudaMemPoolGetAccess);

WARPGRIND_API cudaMemPoolSetAttribute(Pool* handle, int attribute, const void* value) {
  return guarded_query([&](Device& device) {
    Pool& pool = device.pools[handle];
    if (attribute >= kFirstPolicy && attribute <= kLastPolicy) {
      pool.reuse_policies[attribute - kFirstPolicy] = at(static_cast<const int*>(value));
    } else if (attribute == kReleaseThreshold) {
      pool.release_threshold = at(static_cast<const std::uint64_t*>(value));
    } else {
      reset_high_mark(pool, attribute, value);
    }
  });
}
WARPGRIND_ALIAS(cuMemPoolSetAttribute, cudaMemPoolSetAttribute);

WARPGRIND_API cudaMemPoolGetAttribute(Pool* handle, int attribute, void* value) {
  return guarded_query([&](Device& device) {
    Pool& pool = device.pools[handle];
    require(attribute >= kFirstPolicy && attribute <= kMostUsed);
    if (attribute <= kLastPolicy) {
      at(static_cast<int*>(value)) = pool.reuse_policies[attribute - kFirstPolicy];
    } else if (attribute == kReleaseThreshold) {
      at(static_cast<std::uint64_t*>(value)) = pool.release_threshold;
    } else {
      at(static_cast<std::uint64_t*>(value)) = account(pool, attribute);
    }
  });
}
WARPGRIND_ALIAS(cuMemPoolGetAttribute, cudaMemPoolGetAttribute);

WARPGRIND_API cudaDeviceGetGraphMemAttribute(int ordinal, int attribute, std::uint64_t* value) {
  return guarded([&](Device& device) {
    require_device(ordinal);
    at(value) = account(device.memory.graph_pool, as_pool_attribute(attribute));
  });
}
WARPGRIND_ALIAS(cuDeviceGetGraphMemAttribute, cudaDeviceGetGraphMemAttribute);

WARPGRIND_API cudaDeviceSetGraphMemAttribute(int ordinal, int attribute, const std::uint64_t* value) {
  return guarded([&](Device& device) {
    require_device(ordinal);
    reset_high_mark(device.memory.graph_pool, as_pool_attribute(attribute), value);
  });
}
WARPGRIND_ALIAS(cuDeviceSetGraphMemAttribute, cudaDeviceSetGraphMemAttribute);

WARPGRIND_API cudaDeviceGraphMemTrim(int ordinal) {
  return guarded([&](Device& device) {
    require_device(ordinal);
    device.memory.collect_graph_memory();
    device.memory.graph_pool.trim_to(0);
  });
}
WARPGRIND_ALIAS(cuDeviceGraphMemTrim, cudaDeviceGraphMemTrim);

}  // namespace warpgrind::cuda
