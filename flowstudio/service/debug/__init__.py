"""Watching, rewinding, continuing and testing runs, all by replaying journals through the one engine."""
