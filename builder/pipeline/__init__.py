"""Render, build, audit, test, tag. Progress leaves as events; nothing here prints."""
