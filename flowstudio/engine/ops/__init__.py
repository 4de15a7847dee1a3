"""Compiled nodes. An op holds no state of any run, so one program serves them all."""
