// Device code that needs relocations: function pointers, virtual calls, recursion, jump tables and variables.
// It is built in many forms; with -DLIBRARY it is a shared object.
#include <cuda_runtime.h>

#include <cstdio>

__device__ int base = 5;
__device__ int* base_pointer = &base;
__constant__ int steps[4] = {1, 2, 3, 4};
__managed__ int total;

__device__ __noinline__ int increment(int x) { return x + *base_pointer; }
__device__ __noinline__ int fibonacci(int x) { return x < 2 ? x : fibonacci(x - 1) + fibonacci(x - 2); }
__device__ int (*functions[2])(int) = {increment};

// No data holds this address until the kernel runs, and another kernel calls it.
__global__ void add_function() { functions[1] = fibonacci; }

struct Shape {
  __device__ virtual int sides() const { return 0; }
};
struct Square : Shape {
  __device__ int sides() const override { return steps[3]; }
};

__global__ void call_everything(const __grid_constant__ int offset) {
  __shared__ int values[32];
  const int i = threadIdx.x;
  Shape* shape = i % 2 ? new Square : new Shape;
  values[i] = functions[i % 2](i % 8 + offset) + shape->sides();
  free(shape);
  __syncthreads();
  atomicAdd(&total, values[31 - i] * steps[i % 4]);
  unsigned long long launch;
  asm("mov.u64 %0, %%gridid;" : "=l"(launch));
  if (i == 0) printf("first %d in launch %llu, %d\n", values[1], launch, __isGridConstant(&offset));
}

// Named like a function of the runtime, but the program's own.
extern "C" int cudaStartingTotal() { return 1000; }

extern "C" int run() {
  cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, 0);
  total = cudaStartingTotal();
  add_function<<<1, 1>>>();
  call_everything<<<1, 32>>>(3);
  const cudaError_t status = cudaDeviceSynchronize();
  std::printf("total %d on %d SMs, cooperative %d\n", total, properties.multiProcessorCount,
              properties.cooperativeLaunch);
  return status;
}

#ifdef LIBRARY
extern "C" int count_devices() {
  int count = 0;
  cudaGetDeviceCount(&count);
  return count;
}
#else
int main() { return run(); }
#endif
