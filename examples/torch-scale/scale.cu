#include <cstdint>

__global__ void scale(float *values, int64_t count, float factor) {
  int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) values[i] *= factor;
}

cudaError_t launch_scale(float *values, int64_t count, float factor, cudaStream_t stream) {
  if (count > 0) scale<<<(count + 255) / 256, 256, 0, stream>>>(values, count, factor);
  return cudaGetLastError();
}
