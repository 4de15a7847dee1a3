"""Connections in the window: managing them, keeping secrets out of flows, and trusting an imported flow."""
