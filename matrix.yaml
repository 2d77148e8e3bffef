package:
  name: cutlass
  version: 4.2.0
  source: {pypi: nvidia-cutlass==4.2.0.0}
  recipe: cutlass
  kernels:
    - cutlass_simt_sgemm_128x128_8x2_nn_align1
    - cutlass_tensorop_s16816gemm_f16_256x128_32x3_tn_align8
    - cutlass3x_sm90_tensorop_gemm_f16_f16_f32_f32_f32_128x128x64_2x1x1_0_tnn_align8_warpspecialized_cooperative_epi_nosmem
cuda: [12.9, 13.0]
archs:
  fat: [75, 80, 90a]
  hopper: [90a]
distros: [el9, fedora-43]
