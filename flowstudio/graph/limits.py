"""Caps on a flow, each with the failure that it prevents."""

# Past these the canvas and validation no longer keep up with typing, so a saved flow could not be repaired.
MAX_NODES = 500
MAX_EDGES = 2_000

# Groups are inlined, so every level multiplies the size of the graph that each run stores.
MAX_GROUP_DEPTH = 5

# A waiting run needs its journal when it wakes. Were a wait to outlast the time for which journals are
# sure to be kept, the run would replay from its trigger and repeat every effect.
MAX_WAIT_MS = 30 * 24 * 60 * 60 * 1000

# A cycle with no way out would otherwise spin, and fill the journal, for ever.
MAX_BACKWARD_EDGES = 100_000

# A flow that calls itself with no way out would otherwise grow until memory ends.
MAX_SUBFLOW_DEPTH = 50

# Every group or inline subflow adds four levels of JSON; many more would make the saved flow unreadable.
MAX_NESTING = 20

# Far past the caps above, since converted and expanded graphs are read too. Reading more would take minutes.
MAX_READ_NODES = 20_000
MAX_READ_EDGES = 80_000

# Scroll bars count in 32-bit integers, so a card much further out could not be reached once zoomed in.
MAX_COORDINATE = 10_000_000
