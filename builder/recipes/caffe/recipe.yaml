schema: 1
description: Caffe and its forks, with the Python bindings
aliases: [pycaffe, bvlc-caffe]
packages: [caffe, caffe-cpu, caffe-cuda, python3-caffe, python3-caffe-cpu, python3-caffe-cuda]
compiles: true
own_python: true
# The tools and the bindings hold no GPU code: they link this.
programs: [/opt/caffe/build/lib/libcaffe.so]
size: 0.9
# It runs on the most drivers, and on every card from Maxwell to Hopper.
preferred_cuda: 11.8
options:
  opencv: true
  build_apt:
versions:
  # The last commit, of February 2020, with the calls that cuDNN 8 removed supplied by this recipe.
  - version: 1.0
    # CUDA 13 has dropped device properties that it reads.
    cuda: [null, 12]
    source:
      git: https://github.com/BVLC/caffe
      ref: 9b891540183ddc834a02b2bd81b31afae71b2153
  # What Caffe calls itself, and so what people ask about when they have built it by hand.
  - version: 1.0.0
    also: [1.0.0-rc*]
    buildable: false
    cuda: [null, 12]
    cudnn: [null, 7]
    caveat: Caffe as released calls functions that cuDNN 8 removed; imgbuild's caffe 1.0 supplies them
