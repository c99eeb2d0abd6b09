// Work that waits for something that the program does later. A real card's output is in ../recorded.
#include <cuda.h>

#include <atomic>
#include <cstdio>
#include <thread>

#define SHOW(call) std::printf("%s: %s\n", #call, cudaGetErrorName(cudaError_t(call)))
#define VALUE(expression) std::printf("%s = %lld\n", #expression, static_cast<long long>(expression))

struct Mapped {
  volatile int flag;
  int value;
  unsigned long long wide;
};

__global__ void append(int* value, int digit) { *value = *value * 10 + digit; }
__global__ void append_once_set(const volatile int* flag, int* value, int digit) {
  while (!*flag) {
  }
  *value = *value * 10 + digit;
}
__global__ void set(volatile int* flag) { *flag = 1; }
__global__ void spin(long long cycles) {
  for (const long long first = clock64(); clock64() - first < cycles;) {
  }
}

Mapped* mapped;
cudaStream_t first, second;
cudaEvent_t start, event;

void kernel_waits_for_the_host() {
  *mapped = {};
  cudaEventRecord(start, first);
  append_once_set<<<1, 1, 0, first>>>(&mapped->flag, &mapped->value, 1);
  append<<<1, 1, 0, first>>>(&mapped->value, 2);
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(second, event);
  append<<<1, 1, 0, second>>>(&mapped->value, 3);
  append<<<1, 1>>>(&mapped->value, 4);
  SHOW(cudaStreamQuery(second));
  SHOW(cudaEventQuery(event));
  SHOW(cudaGetLastError());
  VALUE(mapped->value);
  mapped->flag = 1;
  int value = 0;
  VALUE((cudaMemcpy(&value, &mapped->value, sizeof value, cudaMemcpyDefault), value));
  SHOW(cudaEventQuery(event));
}

void kernel_waits_for_another_stream() {
  *mapped = {};
  append_once_set<<<1, 1, 0, first>>>(&mapped->flag, &mapped->value, 2);
  append<<<1, 1, 0, second>>>(&mapped->value, 1);
  set<<<1, 1, 0, second>>>(&mapped->flag);
  SHOW(cudaStreamSynchronize(first));
  VALUE(mapped->value);
}

void host_function_waits() {
  static std::atomic<bool> released;
  const auto wait = [](void*) {
    while (!released) std::this_thread::yield();
  };
  *mapped = {};
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  append<<<1, 1, 0, first>>>(&mapped->value, 2);
  cudaStreamEndCapture(first, &graph);
  cudaGraphInstantiate(&executable, graph);

  cudaLaunchHostFunc(first, wait, nullptr);
  cudaGraphLaunch(executable, first);
  cudaGraphExecDestroy(executable);
  cudaEventRecord(event, first);
  cudaStreamAddCallback(first, [](cudaStream_t, cudaError_t, void*) { mapped->value *= 2; }, nullptr, 0);
  append<<<1, 1, 0, second>>>(&mapped->value, 1);
  SHOW(cudaStreamSynchronize(second));
  SHOW(cudaStreamQuery(first));
  float milliseconds;
  SHOW(cudaEventElapsedTime(&milliseconds, start, event));
  SHOW(cudaGetLastError());
  VALUE(mapped->value);
  released = true;
  SHOW(cudaDeviceSynchronize());
  VALUE(mapped->value);
}

#define DRIVER(name) driver_function<decltype(name)>(#name)
template <class Function>
Function* driver_function(const char* name) {
  void* function;
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
  return reinterpret_cast<Function*>(function);
}

void stream_waits_for_values() {
  *mapped = {.flag = -2};
  const auto flag = reinterpret_cast<CUdeviceptr>(&mapped->flag), wide = reinterpret_cast<CUdeviceptr>(&mapped->wide);
  SHOW(DRIVER(cuStreamWaitValue32)(first, flag + 1, 1, CU_STREAM_WAIT_VALUE_GEQ));
  SHOW(DRIVER(cuStreamWaitValue32)(first, flag, 1, CU_STREAM_WAIT_VALUE_GEQ));
  append<<<1, 1, 0, first>>>(&mapped->value, 1);
  SHOW(DRIVER(cuStreamWaitValue64)(first, wide, 1ULL << 40, CU_STREAM_WAIT_VALUE_AND));
  append<<<1, 1, 0, first>>>(&mapped->value, 3);
  SHOW(cudaStreamQuery(first));
  mapped->flag = 5;
  while (static_cast<volatile int&>(mapped->value) == 0) std::this_thread::yield();
  append<<<1, 1, 0, second>>>(&mapped->value, 2);
  SHOW(DRIVER(cuStreamWriteValue64)(second, wide, 3ULL << 40, 0));
  SHOW(cudaStreamSynchronize(first));
  VALUE(mapped->value);
}

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  cudaMallocHost(&mapped, sizeof *mapped);
  for (cudaStream_t* stream : {&first, &second}) cudaStreamCreate(stream);
  for (cudaEvent_t* created : {&start, &event}) cudaEventCreate(created);
  // A card loads a kernel at its first launch, and that may wait for those that are running.
  append<<<1, 1>>>(&mapped->value, 0);
  set<<<1, 1>>>(&mapped->flag);
  cudaDeviceSynchronize();

  kernel_waits_for_the_host();
  kernel_waits_for_another_stream();
  host_function_waits();
  stream_waits_for_values();
  spin<<<1, 1>>>(40'000'000);
  SHOW(cudaStreamQuery(nullptr));
  // It is still running at the exit, and is in the report.
}
