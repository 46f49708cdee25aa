"""Will this stack work, and what would? `answers.advise` is the way in."""
