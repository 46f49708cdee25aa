"""Recipes: all that is particular to one framework, each in a folder beside this file."""
