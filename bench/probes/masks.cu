// What a warp does with masks that leave out the caller or disagree. CUDA leaves it undefined.
// `masks KERNEL PATTERN` prints the status and each lane's result. The recording has a line for each pair.
#include <cstdio>
#include <cstdlib>

enum Call { kBallot, kSync, kShuffle };

template <Call kCall, bool kMeetsAfter>
__global__ void call(const unsigned* masks, unsigned* out) {
  const unsigned mask = masks[threadIdx.x];
  unsigned result;
  if (kCall == kBallot) result = __ballot_sync(mask, 1);
  if (kCall == kSync) __syncwarp(mask), result = __activemask();
  if (kCall == kShuffle) result = __shfl_xor_sync(mask, threadIdx.x + 100, 17);
  if (kMeetsAfter) __syncthreads();
  out[threadIdx.x] = result;
}

unsigned mask_of(int pattern, int lane) {
  const unsigned own = 1U << lane, below = own - 1, low = 0xffff, high = ~low;
  const bool is_low = own & low;
  const unsigned without_the_caller[] = {below, ~below & ~own, 0, low, ~own, is_low ? high : low, is_low ? low : 0};
  const unsigned disagreeing[] = {is_low ? ~0U : low, lane < 8 ? 0xffU : 0xff00, below | own, ~below,
                                  is_low ? ~0U : high};
  return pattern < 7 ? without_the_caller[pattern] : disagreeing[pattern - 7];
}

int main(int, char** arguments) {
  void (*kernels[])(const unsigned*, unsigned*) = {call<kBallot, false>, call<kSync, false>, call<kShuffle, false>,
                                                   call<kBallot, true>,  call<kSync, true>,  call<kShuffle, true>};
  unsigned *masks, *out;
  cudaMallocHost(&masks, 128), cudaMallocHost(&out, 128);
  for (int lane = 0; lane < 32; ++lane) masks[lane] = mask_of(atoi(arguments[2]), lane), out[lane] = 0xdead;
  kernels[atoi(arguments[1])]<<<1, 32>>>(masks, out);
  printf("%s", cudaGetErrorName(cudaDeviceSynchronize()));
  for (int lane = 0; lane < 32; ++lane) printf(" %x", out[lane]);
}
