"""Caps on the data that blocks handle, each with the failure that it prevents."""

MEGABYTE = 1024 * 1024

# A file is held in memory several times over: as bytes, as text, as values and in the journal.
MAX_FILE_BYTES = 64 * MEGABYTE

# A few kilobytes of xlsx can unpack to gigabytes, which the reader would hold all at once.
MAX_UNPACKED_BYTES = 256 * MEGABYTE

# Each cell becomes a Python object. Past this a table no longer fits beside its copy in the journal.
MAX_CELLS = 5_000_000

# As many as a spreadsheet has. Each costs time of its own, however short it is.
MAX_COLUMNS = 16_384

# A join multiplies rows when a key repeats on both sides, and would otherwise fill memory.
MAX_ITEMS = 1_000_000

# YAML is parsed at about a megabyte in a few seconds, so a larger text would hold a run for minutes.
MAX_YAML_CHARACTERS = 4 * MEGABYTE

# Deeper values exhaust the stack when they are journaled, and what was stored could not be read back.
MAX_DEPTH = 100

# Listing a whole drive by mistake would take minutes and fill the journal.
MAX_LISTED_FILES = 100_000
