# About how many GB a base with cuDNN takes on disk, for the plan that `build` shows.
#   devel  what the devel base takes, beside the runtime one
schema: 1
x-sources:
  - &rounded "assembled conda-forge bases, measured; NVIDIA's images, recalled; the larger, rounded up"
base_sizes:
  - {cuda: [null, 10], runtime: 2, devel: 2, source: *rounded, confirmed: false}
  - {cuda: 11, runtime: 4, devel: 6, source: *rounded, confirmed: false}
  - {cuda: 12, runtime: 5, devel: 7, source: *rounded, confirmed: false}
  - {cuda: [13, null], runtime: 4, devel: 5, source: *rounded, confirmed: false}
