"""Results as files for a CI system or a browser. Pure."""
