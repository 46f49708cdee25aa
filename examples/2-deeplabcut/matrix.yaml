# DeepLabCut on an RTX 3090. On TensorFlow 1 it lists the card and never trains.
schema: 1
images:
  # 2.3 goes on with a project that was trained on TensorFlow. 3.0 is for new ones.
  - {framework: deeplabcut, version: [2.3, 3.0], arch: RTX 3090}
