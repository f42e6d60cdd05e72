"""Files that say where regions are."""
