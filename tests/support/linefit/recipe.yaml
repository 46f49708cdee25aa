# The CMake example's program on a bare OS: a real image with real GPU code that is quick to push.
# The tests compile it into tools/. Its probe stands in for the GPU.
compiles: true
uses_cudnn: false
programs: [/usr/local/bin/linefit]
versions: [2.0, 1.0]
