#include "gemm/gemm.h"

namespace {

constexpr int tile = GEMM_TILE;

// Each block computes one tile of C, and stages A and B through shared memory.
__global__ void sgemm(int m, int n, int k, float alpha, const float *a, const float *b, float beta, float *c) {
  __shared__ float a_tile[tile][tile], b_tile[tile][tile];
  const int x = threadIdx.x, y = threadIdx.y;
  const long row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;
  float sum = 0;
  for (long start = 0; start < k; start += tile) {
    a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    b_tile[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int i = 0; i < tile; ++i) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = alpha * sum + (beta == 0 ? 0 : beta * c[row * n + column]);
}

}  // namespace

int gemm_sgemm(int m, int n, int k, float alpha, const float *a, const float *b, float beta, float *c) {
  if (m < 0 || n < 0 || k < 0) return cudaErrorInvalidValue;
  if (m == 0 || n == 0) return cudaSuccess;
  const dim3 grid((n - 1) / tile + 1, (m - 1) / tile + 1);
  sgemm<<<grid, dim3(tile, tile)>>>(m, n, k, alpha, a, b, beta, c);
  return cudaGetLastError();
}
