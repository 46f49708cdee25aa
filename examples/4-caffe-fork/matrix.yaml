# A vendor's fork of Caffe on an RTX 3060 with driver 510. The vendor's image has CUDA 10.0 and
# cuDNN 7, and fails in cuBLAS after a 14-minute pause. The fork is written for cuDNN 7 too; the
# recipe supplies the calls that cuDNN 8 removed.
schema: 1
images:
  - framework: caffe
    name: caffe-xilinx
    version: 1.4.1
    arch: RTX 3060
    driver: 510
    source:
      git: https://github.com/Xilinx/Vitis-AI
      ref: 5e500db21ceeff9830c5e57d4b81042cdb68e9ca
      subdir: models/AI-Model-Zoo/caffe-xilinx
