"""Images that are already built: in a registry, and which of them fits a host."""
