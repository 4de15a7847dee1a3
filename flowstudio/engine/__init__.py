"""Compiles graphs and walks them. The one interpreter behind the library, the window and the cluster."""
