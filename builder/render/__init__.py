"""From targets to build contexts and a bake file."""
