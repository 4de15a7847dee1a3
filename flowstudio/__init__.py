"""Flow Studio."""
