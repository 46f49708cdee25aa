"""All that talks to Docker: buildx to build, and the SDK for everything else."""
