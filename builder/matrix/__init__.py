"""From matrix.yaml to targets: `loader` reads the file as typed, and `plan` resolves it."""
