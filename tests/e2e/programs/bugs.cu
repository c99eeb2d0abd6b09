// One bug for each case: `bugs CASE`. Without an argument it lists the cases. A comment "CASE: KIND" marks the line at
// which `warpgrind check` must report that kind of finding, and "CASE: other" the other access of a race.
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>

constexpr unsigned kAll = 0xffffffff;
__constant__ int weights[8] = {1, 2, 3, 4, 5, 6, 7, 8};
__device__ int totals[8];

__global__ void fill_one_too_many(int* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= n) out[i] = i;  // write_past_end: out-of-bounds
}
__global__ void read_next(int* out, const int* in) {
  out[threadIdx.x] = in[threadIdx.x + 1];  // read_past_end: out-of-bounds
}
__global__ void terminate_string(char* text, int n) {
  text[n] = 0;  // byte_past_end: out-of-bounds
}
__global__ void read_previous(int* out, const int* in) {
  const int i = threadIdx.x;
  out[i] = in[i - 1];  // read_before_start: out-of-bounds
}
__global__ void read_vectors(int* out, const int4* in) {
  const int4 v = in[threadIdx.x];  // vector_over_end: out-of-bounds
  out[threadIdx.x] = v.x + v.y + v.z + v.w;
}
__global__ void write_far(int* out, long long stride) {
  out[threadIdx.x * stride] = 1;  // wild_index: out-of-bounds
}
__global__ void count_in_bins(int* bins) {
  atomicAdd(&bins[threadIdx.x], 1);  // atomic_past_end: out-of-bounds
}
__global__ void write_through_null(int* out) {
  out[threadIdx.x] = 1;  // null_pointer: null-pointer
}
__global__ void read_host_memory(int* out, const int* in) {
  out[threadIdx.x] = in[threadIdx.x];  // host_pointer: host-pointer
}
__global__ void write_freed(int* out) {
  out[threadIdx.x] = 2;  // use_after_free: use-after-free
}
__global__ void read_unaligned(int* out, const char* bytes) {
  out[0] = *reinterpret_cast<const int*>(bytes + 2);  // misaligned_global: misaligned
}
__global__ void write_unaligned_shared(int* out, int offset) {
  __shared__ __align__(8) char bytes[64];
  *reinterpret_cast<volatile double*>(bytes + offset) = 1;  // misaligned_shared: misaligned
  out[0] = bytes[8];
}
__global__ void overfill_tile(int* out) {
  __shared__ int tile[36];
  tile[threadIdx.x] = threadIdx.x;  // shared_past_end: out-of-bounds
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x / 2];
}
__global__ void use_dynamic_shared(int* out) {
  extern __shared__ int dynamic[];
  dynamic[threadIdx.x] = threadIdx.x;  // dynamic_shared_too_small: out-of-bounds
  __syncthreads();
  out[threadIdx.x] = dynamic[threadIdx.x / 4];
}
__global__ void index_local(int* out, int at, int from) {
  int own[64];
  for (int i = 0; i < 64; ++i) own[i] = i;
  own[at] = 7;  // local_past_end: out-of-bounds
  out[0] = own[from];
}
__global__ void index_constant(int* out) {
  out[threadIdx.x] = weights[threadIdx.x];  // constant_past_end: out-of-bounds
}
__global__ void index_variable() {
  totals[threadIdx.x] = 1;  // variable_past_end: out-of-bounds
}
__global__ void overrun_heap(int n) {
  volatile int* block = static_cast<int*>(malloc(n * sizeof(int)));
  block[n] = 1;  // heap_past_end: out-of-bounds
  free(const_cast<int*>(block));
}
__global__ void reuse_heap(int* out, int n) {
  volatile int* block = static_cast<int*>(malloc(n * sizeof(int)));
  block[0] = 1;
  free(const_cast<int*>(block));
  out[0] = block[0];  // heap_use_after_free: use-after-free
}
__global__ void free_inside_heap_block(int n) {
  char* block = static_cast<char*>(malloc(64));
  free(block + n);  // heap_bad_free: bad-free
}
__global__ void insist(int n) {
  assert(threadIdx.x < n);  // failed_assert: assertion
}
__global__ void give_up(int n) {
  if (threadIdx.x == n) __trap();  // trap: fault
}
__device__ __noinline__ int descend(int depth) { return depth ? descend(depth - 1) % depth : 0; }  // too_deep: fault
__global__ void recurse(int* out, int depth) { *out = descend(depth); }

__global__ void accumulate(int* sums) {
  sums[threadIdx.x] += threadIdx.x;  // never_cleared: uninitialised
}
__global__ void double_input(int* out, const int* in) {
  out[threadIdx.x] = 2 * in[threadIdx.x];  // partly_copied: uninitialised
}
__global__ void count_threads(int* counter) {
  atomicAdd(counter, threadIdx.x);  // counter_never_cleared: uninitialised
}
__global__ void read_unfilled_tile(int* out, int n) {
  __shared__ int tile[64];
  if (threadIdx.x < n) tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];  // shared_unfilled: uninitialised
}
__global__ void sum_unfilled_tile(int* out, int n) {
  __shared__ int tile[64];
  if (threadIdx.x < n) tile[threadIdx.x] = 1;
  __syncthreads();
#pragma unroll 1
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) tile[threadIdx.x] += tile[threadIdx.x + half];  // shared_tail_summed: uninitialised
    __syncthreads();
  }
  if (threadIdx.x == 0) *out = tile[0];
}
__global__ void largest_of_unfilled_tile(int* out, int n) {
  __shared__ int tile[64];
  const int own = threadIdx.x;
  if (own < n) tile[own] = own;
  __syncthreads();
#pragma unroll 1
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    const int far = own + half;
    if (own < half && tile[far] > tile[own]) tile[own] = tile[far];  // shared_tail_compared: uninitialised
    __syncthreads();
  }
  if (own == 0) *out = tile[0];
}
__global__ void test_uncleared_marks(int* out, int n) {
  __shared__ int marks[64];
  if (threadIdx.x < n) marks[threadIdx.x] = 1;
  __syncthreads();
  if (marks[63 - threadIdx.x]) out[threadIdx.x] = 1;  // shared_marks_uncleared: uninitialised
}
__global__ void branch_on_unwritten(int* out, const int* flags) {
  if (flags[threadIdx.x] == 0) out[threadIdx.x] = 1;  // branch_on_unwritten: uninitialised
}

__global__ void reverse_without_barrier(int* data) {
  __shared__ int tile[64];
  tile[threadIdx.x] = data[threadIdx.x];       // missing_barrier: other
  data[threadIdx.x] = tile[63 - threadIdx.x];  // missing_barrier: race
}
__global__ void reuse_tile_too_soon(int* out, int tiles) {
  __shared__ int tile[64];
  int sum = 0;
  for (int t = 0; t < tiles; ++t) {
    tile[threadIdx.x] = t + threadIdx.x;  // missing_second_barrier: other
    __syncthreads();
    sum += tile[63 - threadIdx.x];  // missing_second_barrier: race
  }
  out[threadIdx.x] = sum;
}
__global__ void elect_by_overwriting(int* out) {
  __shared__ int winner;
  if (threadIdx.x % 32 == 0) winner = threadIdx.x;  // two_writers: race
  __syncthreads();
  out[threadIdx.x] = winner;
}
__global__ void rotate_in_lockstep(int* out) {
  __shared__ volatile int tile[32];
  tile[threadIdx.x] = threadIdx.x;                  // missing_syncwarp: other
  out[threadIdx.x] = tile[(threadIdx.x + 1) % 32];  // missing_syncwarp: race
}
__global__ void sync_only_half(int* out) {
  __shared__ volatile int tile[32];
  tile[threadIdx.x] = threadIdx.x;  // syncwarp_of_halves: other
  __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
  out[threadIdx.x] = tile[threadIdx.x ^ 16];  // syncwarp_of_halves: race
}
__global__ void histogram_without_atomics(int* out) {
  __shared__ int bins[8];
  if (threadIdx.x < 8) bins[threadIdx.x] = 0;
  __syncthreads();
  bins[threadIdx.x % 8] += 1;  // shared_increment: race
  __syncthreads();
  if (threadIdx.x < 8) out[threadIdx.x] = bins[threadIdx.x];
}
__global__ void read_histogram_too_soon(int* out) {
  __shared__ int bins[8];
  if (threadIdx.x < 8) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[threadIdx.x % 8], 2);                       // atomic_then_read: other
  if (threadIdx.x < 8) out[threadIdx.x] = bins[threadIdx.x];  // atomic_then_read: race
}
__global__ void race_on_bytes(int* out) {
  __shared__ char letters[64];
  letters[threadIdx.x] = threadIdx.x;            // byte_race: other
  out[threadIdx.x] = letters[63 - threadIdx.x];  // byte_race: race
}
__global__ void forget_to_wait(int* out, const int* in) {
#if __CUDA_ARCH__ >= 800
  __shared__ int tile[64];
  const unsigned to = __cvta_generic_to_shared(&tile[threadIdx.x]);
  const int* from = in + threadIdx.x;
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(from) : "memory");  // copy_not_awaited: other
  asm volatile("cp.async.commit_group;");
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];  // copy_not_awaited: race
#endif
}
__global__ void pass_wrong_barrier(int* out) {
  __shared__ int value;
  if (threadIdx.x == 0) value = out[0];  // wrong_named_barrier: other
  asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 64) : "memory");
  out[threadIdx.x] = value;  // wrong_named_barrier: race
}
__global__ void add_block_sums(int* sum) {
  if (threadIdx.x == 0) *sum += blockIdx.x + 1;  // blocks_accumulate: race
}
__global__ void smooth_in_place(int* data) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int next = data[i + 1];  // blocks_in_place: other
  __syncthreads();
  data[i] = next + 1;  // blocks_in_place: race
}
__global__ void publish_without_fence(int* parts, unsigned* tickets, int* sum) {
  parts[blockIdx.x] = blockIdx.x;                               // missing_fence: other
  if (atomicAdd(tickets, 1) == gridDim.x - 1) *sum = parts[0];  // missing_fence: race
}
__global__ void publish_with_block_fence(int* parts, unsigned* tickets, int* sum) {
  parts[blockIdx.x] = blockIdx.x;  // fence_too_narrow: other
  __threadfence_block();
  if (atomicAdd(tickets, 1) == gridDim.x - 1) *sum = parts[0];  // fence_too_narrow: race
}
__global__ void clear_and_count(int* counter) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *counter = 0;  // cleared_in_same_launch: other
  __syncthreads();
  atomicAdd(counter, 1);  // cleared_in_same_launch: race
}
__global__ void reverse_in_global(int* data, int* out) {
  data[threadIdx.x] = threadIdx.x;            // warps_in_global: other
  out[threadIdx.x] = data[63 - threadIdx.x];  // warps_in_global: race
}
__global__ void count_at_block_scope(int* counter) {
  atomicAdd_block(counter, 1);  // atomic_too_narrow: race
}
__global__ void lock_each_block(int* sum) {
  __shared__ int lock;
  lock = 0;
  while (atomicCAS(&lock, 0, 1) != 0) continue;
  __threadfence_block();
  *sum += 1;  // lock_too_narrow: race
  __threadfence_block();
  atomicExch(&lock, 0);
}
__global__ void scan_in_one_buffer(int* out) {
  __shared__ int sums[64];
  sums[threadIdx.x] = out[threadIdx.x] + 1;
  for (int by = 1; by < blockDim.x; by *= 2) {
    __syncthreads();
    if (threadIdx.x >= by) sums[threadIdx.x] += sums[threadIdx.x - by];  // scan_in_place: race
  }
  out[threadIdx.x] = sums[threadIdx.x];
}
__global__ void overwrite_input_at_last(int* table, int* out, int rounds) {
  int sum = 0;
  for (int i = 0; i < rounds; ++i) sum += table[i % 64];  // input_written_late: other
  out[blockIdx.x] = sum;
  if (blockIdx.x == gridDim.x - 1) table[0] = 1;  // input_written_late: race
}
// These are cuda::barrier's operations, whose header is slow to compile.
__global__ void use_barrier(int* out, int count, bool publishes) {
#if __CUDA_ARCH__ >= 800
  __shared__ unsigned long long barrier;
  const unsigned at = __cvta_generic_to_shared(&barrier);
  unsigned long long phase;
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(at), "r"(count));  // init_unseen: other
  if (publishes) __syncthreads();
  asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(phase) : "r"(at));  // init_unseen: race
  for (int over = !publishes; !over;) {
    asm volatile("{.reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
                 : "=r"(over)
                 : "r"(at), "l"(phase));  // arrivals_miscounted: deadlock
  }
  out[threadIdx.x] = 1;
#endif
}
__global__ void cross_barriers() {
  asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 32));  // barriers_crossed: deadlock
}

__global__ void barrier_for_some_lanes(int* out, int n) {
  __shared__ int tile[32];
  tile[threadIdx.x] = threadIdx.x;
  if (threadIdx.x < n) __syncthreads();  // barrier_skipped_by_lanes: barrier
  out[threadIdx.x] = tile[threadIdx.x];
}
__global__ void barrier_for_some_warps(int* out, int n) {
  __shared__ int tile[64];
  if (threadIdx.x < n) {
    tile[threadIdx.x] = out[threadIdx.x];
    __syncthreads();  // barriers_mismatched: other
    out[threadIdx.x] = tile[n - 1 - threadIdx.x];
  }
  __syncthreads();  // barriers_mismatched: barrier
  out[64 + threadIdx.x] = 1;
}
__global__ void barrier_for_first_warp(int* out, int n) {
  if (threadIdx.x < n) __syncthreads();  // barrier_skipped_by_warps: barrier
  out[threadIdx.x] = 1;
}
__global__ void syncwarp_one_too_many(int* out, int n) {
  const unsigned mask = __ballot_sync(kAll, threadIdx.x < n);
  if (threadIdx.x <= n) {
    out[threadIdx.x] = 1;
    __syncwarp(mask);  // syncwarp_caller_not_in_mask: sync-mask
    out[32 + threadIdx.x] = 2;
  }
}
__global__ void shuffle_with_half_mask(int* out) {
  out[threadIdx.x] = __shfl_sync(0xffff, threadIdx.x, 0);  // shuffle_caller_not_in_mask: sync-mask
}
__global__ void vote_in_branch(int* out, int n) {
  int value = threadIdx.x;
  if (threadIdx.x < n) value = __ballot_sync(kAll, out[threadIdx.x] == 0);  // mask_names_absent_lanes: sync-mask
  out[threadIdx.x] = value;
}
__global__ void sum_partial_warp(int* out, int n) {
  if (threadIdx.x >= n) return;
  int sum = threadIdx.x;
  for (int by = 16; by > 0; by /= 2) sum += __shfl_down_sync(kAll, sum, by);  // shuffle_from_exited: sync-mask
  if (threadIdx.x == 0) *out = sum;
}

template <class T = int>
T* unwritten(int count) {
  void* memory = nullptr;
  cudaMalloc(&memory, count * sizeof(T));  // leak: leak
  return static_cast<T*>(memory);
}

template <class T = int>
T* zeroed(int count) {
  T* memory = unwritten<T>(count);
  cudaMemset(memory, 0, count * sizeof(T));
  return memory;
}

int* freed(int count) {
  int* memory = zeroed(count);
  cudaFree(memory);
  return memory;
}

int host[256];

int* partly_copied(int count) {
  int* memory = unwritten(count);
  cudaMemcpy(memory, host, count, cudaMemcpyHostToDevice);
  return memory;
}

// Each case stays on one line, so that a finding in host code has that line.
// clang-format off
const struct {
  const char* name;
  void (*run)();
} kCases[] = {
    {"write_past_end", [] { fill_one_too_many<<<4, 256>>>(zeroed(1000), 1000); }},
    {"read_past_end", [] { read_next<<<1, 128>>>(zeroed(128), zeroed(128)); }},
    {"byte_past_end", [] { terminate_string<<<1, 1>>>(zeroed<char>(1001), 1001); }},
    {"read_before_start", [] { int* out = zeroed(64); read_previous<<<1, 64>>>(out, zeroed(64)); }},
    {"vector_over_end", [] { read_vectors<<<1, 8>>>(zeroed(8), reinterpret_cast<int4*>(zeroed(30))); }},
    {"wild_index", [] { write_far<<<1, 2>>>(zeroed(64), 1 << 28); }},
    {"atomic_past_end", [] { count_in_bins<<<1, 32>>>(zeroed(31)); }},
    {"null_pointer", [] { write_through_null<<<1, 32>>>(nullptr); }},
    {"host_pointer", [] { read_host_memory<<<1, 32>>>(zeroed(32), host); }},
    {"use_after_free", [] { write_freed<<<1, 32>>>(freed(32)); }},
    {"misaligned_global", [] { read_unaligned<<<1, 1>>>(zeroed(1), zeroed<char>(16)); }},
    {"misaligned_shared", [] { write_unaligned_shared<<<1, 1>>>(zeroed(1), 4); }},
    {"shared_past_end", [] { overfill_tile<<<1, 37>>>(zeroed(37)); }},
    {"dynamic_shared_too_small", [] { use_dynamic_shared<<<1, 256, 256>>>(zeroed(256)); }},
    {"local_past_end", [] { index_local<<<1, 1>>>(zeroed(1), 64, 3); }},
    {"constant_past_end", [] { index_constant<<<1, 9>>>(zeroed(9)); }},
    {"variable_past_end", [] { index_variable<<<1, 9>>>(); }},
    {"heap_past_end", [] { overrun_heap<<<1, 1>>>(10); }},
    {"heap_use_after_free", [] { reuse_heap<<<1, 1>>>(zeroed(1), 10); }},
    {"heap_bad_free", [] { free_inside_heap_block<<<1, 1>>>(16); }},
    {"failed_assert", [] { insist<<<1, 32>>>(31); }},
    {"trap", [] { give_up<<<1, 32>>>(5); }},
    {"too_deep", [] { recurse<<<1, 1>>>(zeroed(1), 100000); }},
    {"double_free", [] { cudaFree(freed(8)); }},  // double_free: bad-free
    {"free_inside", [] { cudaFree(zeroed(8) + 1); }},  // free_inside: bad-free
    {"free_host_pointer", [] { cudaFree(host); }},  // free_host_pointer: bad-free
    {"copy_past_end", [] { cudaMemcpy(zeroed(8), host, 33, cudaMemcpyHostToDevice); }},  // copy_past_end: bad-copy
    {"copy_from_freed", [] { cudaMemcpy(host, freed(8), 32, cudaMemcpyDeviceToHost); }},  // copy_from_freed: bad-copy
    {"memset_past_end", [] { cudaMemset(zeroed(8), 0, 36); }},  // memset_past_end: bad-copy
    {"bad_launch", [] { insist<<<1, 2048>>>(2048); }},  // bad_launch: bad-launch
    {"leak", [] { zeroed(100); }},
    {"never_cleared", [] { accumulate<<<1, 32>>>(unwritten(32)); }},
    {"partly_copied", [] { double_input<<<1, 64>>>(zeroed(64), partly_copied(64)); }},
    {"counter_never_cleared", [] { count_threads<<<1, 32>>>(unwritten(1)); }},
    {"shared_unfilled", [] { read_unfilled_tile<<<1, 64>>>(zeroed(64), 60); }},
    {"shared_tail_summed", [] { sum_unfilled_tile<<<1, 64>>>(zeroed(1), 60); }},
    {"shared_tail_compared", [] { largest_of_unfilled_tile<<<1, 64>>>(zeroed(1), 60); }},
    {"shared_marks_uncleared", [] { test_uncleared_marks<<<1, 64>>>(zeroed(64), 60); }},
    {"branch_on_unwritten", [] { branch_on_unwritten<<<1, 32>>>(zeroed(32), unwritten(32)); }},
    {"copy_unwritten", [] { cudaMemcpy(host, unwritten(8), 32, cudaMemcpyDefault); }},  // copy_unwritten: uninitialised
    {"missing_barrier", [] { reverse_without_barrier<<<1, 64>>>(zeroed(64)); }},
    {"missing_second_barrier", [] { reuse_tile_too_soon<<<1, 64>>>(zeroed(64), 3); }},
    {"two_writers", [] { elect_by_overwriting<<<1, 64>>>(zeroed(64)); }},
    {"missing_syncwarp", [] { rotate_in_lockstep<<<1, 32>>>(zeroed(32)); }},
    {"syncwarp_of_halves", [] { sync_only_half<<<1, 32>>>(zeroed(32)); }},
    {"shared_increment", [] { histogram_without_atomics<<<1, 64>>>(zeroed(8)); }},
    {"atomic_then_read", [] { read_histogram_too_soon<<<1, 64>>>(zeroed(8)); }},
    {"byte_race", [] { race_on_bytes<<<1, 64>>>(zeroed(64)); }},
    {"copy_not_awaited", [] { forget_to_wait<<<1, 64>>>(zeroed(64), zeroed(64)); }},
    {"wrong_named_barrier", [] { pass_wrong_barrier<<<1, 128>>>(zeroed(128)); }},
    {"blocks_accumulate", [] { add_block_sums<<<4, 32>>>(zeroed(1)); }},
    {"blocks_in_place", [] { smooth_in_place<<<4, 64>>>(zeroed(257)); }},
    {"missing_fence", [] { publish_without_fence<<<4, 1>>>(zeroed(4), zeroed<unsigned>(1), zeroed(1)); }},
    {"fence_too_narrow", [] { publish_with_block_fence<<<4, 1>>>(zeroed(4), zeroed<unsigned>(1), zeroed(1)); }},
    {"cleared_in_same_launch", [] { clear_and_count<<<4, 32>>>(zeroed(1)); }},
    {"warps_in_global", [] { reverse_in_global<<<1, 64>>>(zeroed(64), zeroed(64)); }},
    {"atomic_too_narrow", [] { count_at_block_scope<<<4, 32>>>(zeroed(1)); }},
    {"lock_too_narrow", [] { lock_each_block<<<4, 1>>>(zeroed(1)); }},
    {"scan_in_place", [] { scan_in_one_buffer<<<1, 64>>>(zeroed(64)); }},
    {"input_written_late", [] { overwrite_input_at_last<<<4, 1>>>(zeroed(64), zeroed(4), 10000); }},
    {"init_unseen", [] { use_barrier<<<1, 64>>>(zeroed(64), 64, false); }},
    {"arrivals_miscounted", [] { use_barrier<<<1, 64>>>(zeroed(64), 65, true); }},
    {"barriers_crossed", [] { cross_barriers<<<1, 64>>>(); }},
    {"barrier_skipped_by_lanes", [] { barrier_for_some_lanes<<<1, 32>>>(zeroed(32), 16); }},
    {"barrier_skipped_by_warps", [] { barrier_for_first_warp<<<1, 64>>>(zeroed(64), 32); }},
    {"barriers_mismatched", [] { barrier_for_some_warps<<<1, 64>>>(zeroed(128), 32); }},
    {"syncwarp_caller_not_in_mask", [] { syncwarp_one_too_many<<<1, 32>>>(zeroed(64), 16); }},
    {"shuffle_caller_not_in_mask", [] { shuffle_with_half_mask<<<1, 32>>>(zeroed(32)); }},
    {"mask_names_absent_lanes", [] { vote_in_branch<<<1, 32>>>(zeroed(32), 20); }},
    {"shuffle_from_exited", [] { sum_partial_warp<<<1, 32>>>(zeroed(1), 20); }},
};
// clang-format on

int main(int argc, char** argv) {
  for (const auto& each : kCases) {
    if (argc < 2) std::puts(each.name);
    if (argc < 2 || std::strcmp(argv[1], each.name) != 0) continue;
    each.run();
    cudaDeviceSynchronize();
  }
}
