"""Can this host run GPU containers? `examination.examine` is the way in."""
