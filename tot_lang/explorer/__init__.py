"""The explorer: one page, fed only by events, for a saved run and for a live search."""
