"""The flow document, and everything that can be said about one without running it."""

from flowstudio.graph import controls as controls  # registers the control nodes
