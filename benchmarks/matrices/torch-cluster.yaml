# A PyTorch extension with seven small CUDA sources that include torch's headers, from its source distribution.
package:
  name: torch_cluster
  version: 1.6.3
  source: {pypi: torch-cluster==1.6.3}
  recipe: python
  dependencies: [curand]
  license: MIT
cuda: [13.0]
archs: [80, 90]
distros: [manylinux_2_28]
python: [3.12]
torch: [2.11]
options:
  env: {FORCE_ONLY_CUDA: 1}  # otherwise it builds each module a second time, without CUDA
