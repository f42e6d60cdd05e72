"""Model formulas, from their text to columns of numbers. Nothing is ever passed to eval."""
