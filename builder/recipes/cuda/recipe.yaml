schema: 1
description: CUDA with the arch variables exported, as a base for your own code
preferred_cuda: 12.8
compiles: true
versions:
  # nvcc, the headers and the libraries.
  - version: devel
    ships_nvcc: true
  # The libraries alone, for programs that were compiled elsewhere.
  - version: runtime
    compiles: false
