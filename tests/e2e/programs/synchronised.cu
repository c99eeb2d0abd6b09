// Correct kernels that a careless checker would blame. It prints PASS if all of them gave the right answer.
#include <cooperative_groups.h>

#include <cstdio>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>

namespace cg = cooperative_groups;
constexpr int kBlocks = 6, kThreads = 64, kCount = kBlocks * kThreads;

// Each of these kernels adds `in`, which holds ones, into *sum. `scratch` and `flags` start as zeros.
#define KERNEL(name) __global__ void name(const int* in, int* sum, int* scratch, unsigned* flags)

__device__ int own_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL(last_block_adds) {
  __shared__ bool is_last;
  scratch[own_index()] = in[own_index()];
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc(flags, gridDim.x) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  for (int i = threadIdx.x; i < kCount; i += blockDim.x) atomicAdd(sum, scratch[i]);
  if (threadIdx.x == 0) *flags = 0;
}

KERNEL(global_lock) {
  while (atomicCAS(flags, 0, 1) != 0) continue;
  __threadfence();
  *sum += in[own_index()];
  __threadfence();
  atomicExch(flags, 0);
}

KERNEL(shared_lock) {
  __shared__ int lock, total;
  if (threadIdx.x == 0) lock = total = 0;
  __syncthreads();
  while (atomicCAS(&lock, 0, 1) != 0) continue;
  __threadfence_block();
  total += in[own_index()];
  __threadfence_block();
  atomicExch(&lock, 0);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(sum, total);
}

// Each block waits for the one after it.
KERNEL(release_and_acquire) {
  using Flag = cuda::atomic_ref<unsigned, cuda::thread_scope_device>;
  const bool is_last = blockIdx.x == gridDim.x - 1;
  while (threadIdx.x == 0 && !is_last && Flag(flags[8 * blockIdx.x + 8]).load(cuda::memory_order_acquire) == 0)
    continue;
  __syncthreads();
  const int other = blockDim.x - 1 - threadIdx.x;
  scratch[own_index()] = in[own_index()] + (is_last ? 0 : scratch[(blockIdx.x + 1) * blockDim.x + other]);
  if (blockIdx.x == 0) atomicAdd(sum, scratch[threadIdx.x]);
  __syncthreads();
  if (threadIdx.x == 0) Flag(flags[8 * blockIdx.x]).store(1, cuda::memory_order_release);
}

KERNEL(volatile_flag_in_shared) {
  __shared__ volatile int ready;
  __shared__ int values[32];
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (threadIdx.x >= 32) {
    values[threadIdx.x - 32] = in[own_index()];
    __syncwarp();
    __threadfence_block();
    if (threadIdx.x == 32) ready = 1;
  } else {
    while (!ready) continue;
    __threadfence_block();
    atomicAdd(sum, values[31 - threadIdx.x] + in[own_index()]);
  }
}

KERNEL(grid_barrier) {
  scratch[own_index()] = in[own_index()];
  cg::this_grid().sync();
  atomicAdd(sum, scratch[kCount - 1 - own_index()]);
}

KERNEL(named_barriers) {
  __shared__ int values[32];
  for (int round = 0; round < 2; ++round) {
    if (threadIdx.x < 32) {
      values[threadIdx.x] = in[blockIdx.x * blockDim.x + 32 * round + threadIdx.x];
      asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      atomicAdd(sum, values[63 - threadIdx.x]);
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
}

#pragma nv_diag_suppress static_var_with_dynamic_init
KERNEL(split_barrier_and_copy) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ int values[kThreads], copies[kThreads];
  if (threadIdx.x % 32 == 0) init(&barrier, blockDim.x);
  __syncthreads();
  cuda::memcpy_async(&copies[threadIdx.x], &in[own_index()], sizeof(int), barrier);
  barrier.arrive_and_wait();
  values[threadIdx.x] = copies[kThreads - 1 - threadIdx.x];
  barrier.wait(barrier.arrive());
  atomicAdd(sum, values[kThreads - 1 - threadIdx.x]);
}

// From sm_90 on, these are bulk copies.
KERNEL(aligned_copies) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ alignas(16) int values[kThreads];
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  for (int tile = 0; tile < kBlocks; ++tile) {
    const cuda::aligned_size_t<16> bytes(sizeof values);
    cuda::memcpy_async(cg::this_thread_block(), values, &in[tile * kThreads], bytes, barrier);
    barrier.arrive_and_wait();
    if (tile == blockIdx.x) atomicAdd(sum, values[threadIdx.x]);
    barrier.arrive_and_wait();
  }
}

KERNEL(two_stage_pipeline) {
  __shared__ int stages[2][kThreads];
  auto pipeline = cuda::make_pipeline();
  const auto fetch = [&](int tile) {
    pipeline.producer_acquire();
    if (tile < kBlocks)
      cuda::memcpy_async(&stages[tile % 2][threadIdx.x], &in[tile * kThreads + threadIdx.x], sizeof(int), pipeline);
    pipeline.producer_commit();
  };
  fetch(0);
  for (int tile = 0; tile < kBlocks; ++tile) {
    fetch(tile + 1);
    cuda::pipeline_consumer_wait_prior<1>(pipeline);
    __syncthreads();
    if (tile == blockIdx.x) atomicAdd(sum, stages[tile % 2][kThreads - 1 - threadIdx.x]);
    __syncthreads();
  }
}

KERNEL(producer_and_consumer) {
  __shared__ int stages[2][32];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  const int lane = threadIdx.x % 32;
  const bool produces = threadIdx.x / 32 == blockIdx.x % 2;
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state,
                                      produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
  for (int tile = 0; tile < 6; ++tile) {
    if (produces) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&stages[tile % 2][lane], &in[32 * tile + lane], cuda::aligned_size_t<4>(4), pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      if (tile >= 4) atomicAdd(sum, stages[tile % 2][31 - lane]);
      pipeline.consumer_release();
    }
  }
}

KERNEL(ring_buffer) {
  __shared__ volatile int head, tail, slots[4];
  if (threadIdx.x == 0) head = tail = 0;
  __syncthreads();
  for (int i = 0; threadIdx.x == 0 && i < kThreads; ++i) {
    while (i - tail >= 4) continue;
    slots[i % 4] = in[i];
    __threadfence_block();
    head = i + 1;
  }
  if (threadIdx.x != 32) return;
  int total = 0;
  for (int i = 0; i < kThreads; ++i) {
    while (head == i) continue;
    __threadfence_block();
    total += slots[i % 4];
    __threadfence_block();
    tail = i + 1;
  }
  atomicAdd(sum, total);
}

// The last thread to arrive reads what its own warp's other lanes wrote.
KERNEL(barrier_with_completion) {
  __shared__ int values[kThreads];
  const auto add_up = [&]() noexcept {
    for (const int value : values) atomicAdd(sum, value);
  };
  using Barrier = cuda::barrier<cuda::thread_scope_block, decltype(add_up)>;
  __shared__ alignas(Barrier) char storage[sizeof(Barrier)];
  if (threadIdx.x == 0) new (storage) Barrier(kThreads, add_up);
  __syncthreads();
  values[threadIdx.x] = in[own_index()];
  reinterpret_cast<Barrier*>(storage)->arrive_and_wait();
}

KERNEL(tiles_of_a_warp) {
  __shared__ int values[kThreads];
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  values[threadIdx.x] = in[own_index()];
  for (int half = 4; half > 0; half /= 2) {
    tile.sync();
    if (tile.thread_rank() < half) values[threadIdx.x] += values[threadIdx.x + half];
  }
  if (tile.thread_rank() == 0) atomicAdd(sum, values[threadIdx.x]);
}

KERNEL(tiles_of_two_warps) {
  __shared__ int values[kThreads];
  __shared__ cg::block_tile_memory<kThreads> memory;
  const auto tile = cg::tiled_partition<kThreads>(cg::this_thread_block(memory));
  values[threadIdx.x] = in[own_index()];
  tile.sync();
  atomicAdd(sum, values[kThreads - 1 - threadIdx.x]);
}

// As in CUB's in-place compaction, a block overwrites what the one before it has read, with no fence between them.
KERNEL(relaxed_flag_after_reads) {
  __shared__ int values[kThreads];
  volatile unsigned* has_read = flags;
  values[threadIdx.x] = in[own_index()] + scratch[own_index()];
  __syncthreads();
  if (threadIdx.x == 0) has_read[blockIdx.x] = 1;
  while (threadIdx.x == 0 && blockIdx.x > 0 && !has_read[blockIdx.x - 1]) continue;
  __syncthreads();
  if (blockIdx.x > 0) scratch[own_index() - kThreads] = 7;
  atomicAdd(sum, values[kThreads - 1 - threadIdx.x]);
}

// What CUB's merges and exchanges do.
KERNEL(garbage_and_a_bin) {
  __shared__ volatile int values[kThreads + 1];
  if (threadIdx.x >= 32) return;
  int place = threadIdx.x;
  while (place < kThreads - 1 && values[place] == 12345) ++place;
  values[kThreads] = place;
  if (threadIdx.x == 0) atomicAdd(sum, kThreads);
}

// Lanes load what nothing wrote, and shuffle from lanes that have left, and use neither.
KERNEL(idle_lanes) {
  __shared__ volatile int values[2 * kThreads];
  values[threadIdx.x] = in[own_index()];
  __syncthreads();
  const int beyond = values[threadIdx.x + 16];
  const int pair = values[threadIdx.x] + (threadIdx.x < 16 ? beyond : values[threadIdx.x + 32 & 63]);
  if (threadIdx.x >= 16) return;
  int total = 2 * pair;
  for (int by = 8; by > 0; by /= 2) total += __shfl_down_sync(0xffff, total, by);
  if (threadIdx.x == 0) atomicAdd(sum, total);
}

KERNEL(same_value_and_swap_loops) {
  __shared__ int any;
  __shared__ float total;
  if (threadIdx.x == 0) total = 0;
  any = 1;
  *flags = 1;
  __syncthreads();
  atomicAdd(&total, static_cast<float>(in[own_index()] * any));
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int old = *sum, seen; (seen = atomicCAS(sum, old, old + static_cast<int>(total))) != old;) old = seen;
}

KERNEL(early_return) {
  __shared__ int values[kThreads];
  values[threadIdx.x] = in[own_index()];
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x >= half) return;
    values[threadIdx.x] += values[threadIdx.x + half];
  }
  atomicAdd(sum, values[0]);
}

struct __align__(16) Padded {
  double weight;
  int count;
};
__global__ void fill_fields(Padded* to) {
  to[threadIdx.x].weight = 1;
  to[threadIdx.x].count = 2;
}
__global__ void copy_whole(int4* to, const int4* from) { to[threadIdx.x] = from[threadIdx.x]; }

int main() {
  int *in, *sum, *scratch, ones[kCount], failures = 0;
  unsigned* flags;
  for (int& one : ones) one = 1;
  for (int** buffer : {&in, &sum, &scratch, reinterpret_cast<int**>(&flags)}) cudaMalloc(buffer, sizeof ones);
  cudaMemcpy(scratch, ones, sizeof ones, cudaMemcpyHostToDevice);
  cudaMemcpy(in, scratch, sizeof ones, cudaMemcpyDeviceToDevice);
  int number = 0;
  for (const auto kernel : {last_block_adds,
                            global_lock,
                            shared_lock,
                            release_and_acquire,
                            volatile_flag_in_shared,
                            grid_barrier,
                            named_barriers,
                            split_barrier_and_copy,
                            two_stage_pipeline,
                            tiles_of_a_warp,
                            idle_lanes,
                            same_value_and_swap_loops,
                            early_return,
                            tiles_of_two_warps,
                            relaxed_flag_after_reads,
                            garbage_and_a_bin,
                            aligned_copies,
                            producer_and_consumer,
                            ring_buffer,
                            barrier_with_completion}) {
    for (void* buffer : std::initializer_list<void*>{sum, scratch, flags}) cudaMemset(buffer, 0, sizeof ones);
    void* arguments[] = {&in, &sum, &scratch, &flags};
    cudaLaunchCooperativeKernel(kernel, kBlocks, kThreads, arguments);
    int result = 0;
    cudaMemcpy(&result, sum, sizeof result, cudaMemcpyDeviceToHost);
    if (result != kCount) std::printf("FAIL kernel %d gave %d\n", number, result), ++failures;
    ++number;
  }
  Padded* padded;
  cudaMalloc(&padded, 32 * sizeof(Padded));
  fill_fields<<<1, 32>>>(padded);
  copy_whole<<<1, 32>>>(reinterpret_cast<int4*>(scratch), reinterpret_cast<int4*>(padded));
  for (void* buffer : std::initializer_list<void*>{in, sum, scratch, flags, padded}) cudaFree(buffer);
  if (failures == 0) std::puts("PASS");
}
