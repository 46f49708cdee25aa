"""All that talks to Docker, buildx, a registry or a git server."""
