#pragma once
template <int Factor> __global__ void scale(float *x) {
#if defined(BREAK_ON) && __CUDA_ARCH__ == BREAK_ON
  undeclared(x);
#endif
  x[threadIdx.x] *= Factor;
}
