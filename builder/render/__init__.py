"""From targets to build contexts and a bake file. Only `output` writes."""
