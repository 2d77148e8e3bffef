import re

from cukiln.kit.recipes.cutlass.checking import needed_references

FILE = """void initialize(Manifest &manifest) {
  make_gemm<half_t, half_t, float /* not double */>(manifest);
  make_gemm<
    float,  // ElementA; int8_t
    float
  >(manifest);
  make_gemm<complex<float>, complex<float>>(manifest);
  make_gemm<int8_t, int32_t, NumericConverterClamp<int8_t, float>>(manifest);
  make_gemm<float_e4m3_t, half_t>(manifest);
}"""


def kept(stem, *kernels):
    return re.findall(r"make_gemm<\s*(\w+)", needed_references(stem, FILE, list(kernels)))


def test_only_references_of_one_kernels_types_are_compiled():
    assert kept("gemm_x", "Gemm<cutlass::half_t, float>") == ["half_t", "float"]
    assert kept("gemm_x", "Gemm<int8_t, int32_t>", "Gemm<float>") == ["float"]
    assert kept("gemm_x", "Gemm<cutlass::type_erased_dynamic_float8_t, cutlass::half_t>") == ["float_e4m3_t"]


def test_only_references_of_the_kernels_operations_are_compiled():
    assert kept("conv2d", "Gemm<float>") == []
    assert kept("conv2d", "DefaultConv2dFprop<float>") == ["float"]
