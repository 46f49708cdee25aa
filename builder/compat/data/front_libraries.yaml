# Libraries that hold no code, and open their parts at run time.
#   opens  the parts that a convolution needs
schema: 1
x-sources:
  - &strings "the names inside cuDNN 8.0.5, 8.9.7 and 9.10.2"
front_libraries:
  - {name: libcudnn.so.8, opens: [libcudnn_ops_infer.so.8, libcudnn_cnn_infer.so.8], source: *strings, confirmed: true}
  - {name: libcudnn.so.9, opens: [libcudnn_graph.so.9, libcudnn_ops.so.9, libcudnn_cnn.so.9, libcudnn_engines_precompiled.so.9], source: *strings, confirmed: true}
