"""Every edit is a function from graph to graph.

It returns the same object when nothing changes, and raises EditRefused when it cannot be made.
"""

from flowstudio.graph.edits.clipboard import copy_nodes, paste
from flowstudio.graph.edits.configuring import replace_node_json, set_config, set_disabled
from flowstudio.graph.edits.finding import find_nodes
from flowstudio.graph.edits.grouping import group, ungroup
from flowstudio.graph.edits.nodes import add_node, move_nodes, new_graph, new_node, tidy
from flowstudio.graph.edits.renaming import rename_output_key
from flowstudio.graph.edits.wiring import can_connect, connect, delete, splice
from flowstudio.graph.nesting import EditRefused

__all__ = [
    "EditRefused",
    "add_node",
    "can_connect",
    "connect",
    "copy_nodes",
    "delete",
    "find_nodes",
    "group",
    "move_nodes",
    "new_graph",
    "new_node",
    "paste",
    "rename_output_key",
    "replace_node_json",
    "set_config",
    "set_disabled",
    "splice",
    "tidy",
    "ungroup",
]
