"""The cause of a failure, from its log. `explanation` is the way in."""
