"""A module per command: parse, call, print. Heavy imports wait inside the commands."""
