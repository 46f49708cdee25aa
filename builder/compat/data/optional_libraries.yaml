# Libraries that do not decide an audit's verdict. The first row that matches holds.
#   paths   globs for the end of a path; a star stays within one name, but a last /* is all below
#   loaded  true if a program may still load it, so that a gap in it is worth a warning
schema: 1
optional_libraries:
  - paths: ["nsight[-_]compute*/*", "nsight[-_]systems*/*", "nsight[-_]graphics*/*", "NsightCompute-*/*", "NsightSystems-*/*", "compute-sanitizer/*", "extras/demo_suite/*", "libcupti*", "libcuinj*", "libaccinj*", "libnvperf*", "libcheckpoint*", "libpcsamplingutil*", "__nvcc_device_query"]
    reason: it is part of a profiler or a sample
    loaded: false
    source: the CUDA toolkit's layout
    confirmed: false
  - paths: ["cuda/compat/*", "cuda-[0-9]*/compat/*", "cuda-compat/*", "libnvidia-*", "libcudadebugger*", "libnvcuvid*", "libcuda.so*"]
    reason: it is part of the driver, which the host supplies
    loaded: false
    source: nvidia/cuda's layout
    confirmed: false
  - paths: ["libnccl*", "libnvshmem*", "nvshmem_*", "libtorch_nvshmem*", "libcusolverMg*", "libucm_cuda*", "libuct_cuda*", "libucx_perftest_cuda*", "libucc_*", "mca_*"]
    reason: only work across several GPUs uses it
    loaded: true
    source: each library's manual
    confirmed: false
  - paths: ["libtorch_cuda_linalg*", "libcusparseLt*", "libcufile*", "libcaffe2_detectron_ops_gpu*", "_pywrap_profiler_plugin*"]
    reason: it is loaded or called on demand
    loaded: true
    source: the fat binaries of torch 1.7.1 and 2.14.1 and tensorflow 2.22.0; libtorch_cuda_linalg starts at sm_80 where libtorch_cuda has sm_75
    confirmed: true
  - paths: ["libcudnn_engines_tensor_ir*"]
    reason: it is one of several engines that cuDNN chooses from
    loaded: true
    source: the fat binaries of nvidia-cudnn-cu13, December 2026; this one has PTX alone for sm_75
    confirmed: true
  - paths: ["libbitsandbytes_cuda*"]
    reason: its package has one for each CUDA, and loads one
    loaded: true
    source: the bitsandbytes wheel, December 2026
    confirmed: true
