"""Regions of a source, as a source: `covers` says what to read, and `collector` what to give."""
