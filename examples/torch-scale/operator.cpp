#include <Python.h>

#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

cudaError_t launch_scale(float *values, int64_t count, float factor, cudaStream_t stream);

static at::Tensor scale(const at::Tensor &values, double factor) {
  c10::cuda::CUDAGuard device(values.device());
  at::Tensor result = values.clone(at::MemoryFormat::Contiguous);
  C10_CUDA_CHECK(launch_scale(result.data_ptr<float>(), result.numel(), factor, c10::cuda::getCurrentCUDAStream()));
  return result;
}

TORCH_LIBRARY(torch_scale, library) { library.def("scale(Tensor values, float factor) -> Tensor"); }
TORCH_LIBRARY_IMPL(torch_scale, CUDA, library) { library.impl("scale", scale); }

// An empty module, so that `import` loads this library.
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C", nullptr, -1};
PyMODINIT_FUNC PyInit__C() { return PyModule_Create(&module); }
