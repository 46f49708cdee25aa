"""The host's side of the smoke test. The container's side is templates/smoke/."""
