# ggml's CUDA back end, in a release with many sources that each instantiate a few large kernels.
package:
  name: ggml
  version: 0.3.16
  source: {pypi: llama-cpp-python==0.3.16}
  recipe: cmake
  subdirectory: vendor/llama.cpp
  targets: [llama]
  dependencies: [cublas]
  summary: Inference of large language models on NVIDIA GPUs
  license: MIT
cuda: [13.0]
archs: [86]
distros: [el9]
options:
  cmake: {GGML_CUDA: ON, GGML_NATIVE: OFF, GGML_CCACHE: OFF, LLAMA_BUILD_COMMON: OFF, LLAMA_CURL: OFF}
