# A PyTorch extension with nine CUDA sources, from its source distribution.
package:
  name: mamba_ssm
  version: 2.3.0
  source: {pypi: mamba-ssm==2.3.0}
  recipe: python
  license: Apache-2.0
cuda: [13.0]
archs: [80]
distros: [manylinux_2_28]
python: [3.12]
torch: [2.11]
options:
  env: {MAMBA_FORCE_BUILD: "TRUE"}  # otherwise it looks for a wheel to download
  replace_archs: true
