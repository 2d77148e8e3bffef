# The library of a public Copr build of CUTLASS: the generator's default kernels, for six archs.
package:
  name: cutlass
  version: 3.5.0
  source: {pypi: nvidia-cutlass==3.5.0.0}
  recipe: cutlass
cuda: [12.6]
archs: "52;61;75;86;89;90"
distros: [fedora-40]
