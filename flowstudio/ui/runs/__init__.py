"""Flows that keep running: publishing, triggers, past runs and approvals."""
