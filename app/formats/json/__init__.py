"""Named JSON rows."""
