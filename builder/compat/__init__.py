"""Archs, versions, the facts about them, and the rules and solver that judge a stack. Pure."""
