#ifndef GEMM_GEMM_H
#define GEMM_GEMM_H

#ifdef __cplusplus
extern "C" {
#endif

/* C = alpha * A * B + beta * C, for row-major matrices in device memory: A is m x k, B is k x n, C is m x n.
 * Runs on the default stream and does not wait. Returns a cudaError_t: 0 for success. */
int gemm_sgemm(int m, int n, int k, float alpha, const float *a, const float *b, float beta, float *c);

#ifdef __cplusplus
}
#endif

#endif
