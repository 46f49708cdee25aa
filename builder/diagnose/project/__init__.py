"""From a project's list of packages to its first matrix. `drafting.Drafter` is the way in."""
