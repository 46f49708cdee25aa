"""Ratios between imgbuild and what one would run without it. Each module is a command."""
