// Runs kernels of random control flow, which random_flow.py writes. For each kernel and four sets of conditions it
// prints the marks that the warp passed, in order, each with the lanes that passed it together.
#pragma once

#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

constexpr int kLanes = 32, kMarksOfALane = 1024, kConditions = 16;

struct alignas(16) Mark {
  unsigned clock, id, lanes, is_set;
};

struct Run {
  unsigned conditions[kConditions];  // the lanes in which each holds
  int one;
  volatile int* zero;  // ptxas puts a YIELD in a loop that reads it
  Mark* marks;

  __device__ int holds(int condition) const { return conditions[condition] >> threadIdx.x & 1; }
};

// It has no branch, as that would change what is measured.
__device__ __forceinline__ void mark(Mark*& next, unsigned id) {
  unsigned lanes, clock;
  asm volatile("activemask.b32 %0; mov.u32 %1, %%clock;" : "=r"(lanes), "=r"(clock));
  *next++ = {clock, id, lanes, 1};
}

__device__ __noinline__ Mark* recurse(Mark* next, unsigned choices, int depth) {
  mark(next, 90);
  if (depth > 0 && choices & 1) {
    next = recurse(next, choices >> 1, depth - 1);
    mark(next, 91);
    if (choices & 4) next = recurse(next, choices >> 2, depth - 2);
  }
  mark(next, 92);
  return next;
}

__device__ __noinline__ Mark* leaf(Mark* next, unsigned choices, volatile int* zero) {
  const int none = *zero;
  mark(next, 95 + none);
  if (choices & 1) {
#pragma unroll 1
    for (int i = 0; i <= none + (choices >> 1 & 1); ++i) mark(next, 96);
  }
  mark(next, 97);
  return next;
}

// The lanes fall into so many groups of uneven size, whose lanes go the same ways.
inline void choose_conditions(Run& run, unsigned groups, std::mt19937& random) {
  std::vector<unsigned> lanes_of(groups);
  for (int lane = 0; lane < kLanes; ++lane) {
    const unsigned first = random() % groups, second = random() % (groups + 1);
    lanes_of[std::min(first, second)] |= 1U << lane;
  }
  for (unsigned& condition : run.conditions) {
    const unsigned chosen = 1 + random() % ((1U << groups) - 2);
    condition = 0;
    for (unsigned group = 0; group < groups; ++group) condition |= chosen >> group & 1 ? lanes_of[group] : 0;
  }
}

inline void print_in_order(const std::vector<Mark>& marks) {
  std::vector<Mark> passed;
  for (std::size_t i = 0; i < marks.size(); ++i) {
    if (marks[i].is_set && __builtin_ctz(marks[i].lanes) == i / kMarksOfALane) passed.push_back(marks[i]);
  }
  const unsigned start = marks[0].clock;
  std::stable_sort(passed.begin(), passed.end(), [&](Mark a, Mark b) { return a.clock - start < b.clock - start; });
  for (const Mark& each : passed) std::printf(" %u@%x", each.id, each.lanes);
  std::puts("");
}

struct Case {
  const char* name;
  void (*kernel)(Run);
};

inline int run_all(const std::vector<Case>& cases) {
  std::vector<Mark> marks(kLanes * kMarksOfALane);
  const std::size_t bytes = marks.size() * sizeof(Mark);
  int* zero;
  Run run{.one = 1};
  cudaMalloc(&run.marks, bytes);
  cudaMalloc(&zero, sizeof(int));
  cudaMemset(zero, 0, sizeof(int));
  run.zero = zero;
  std::mt19937 random(1);
  for (const Case& each : cases) {
    for (const unsigned groups : {2, 3, 4, 8}) {
      choose_conditions(run, groups, random);
      cudaMemset(run.marks, 0, bytes);
      each.kernel<<<1, kLanes>>>(run);
      cudaMemcpy(marks.data(), run.marks, bytes, cudaMemcpyDeviceToHost);
      std::printf("%s %u:", each.name, groups);
      print_in_order(marks);
    }
  }
  return cudaDeviceSynchronize();
}
