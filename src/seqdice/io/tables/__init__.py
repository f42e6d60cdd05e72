"""Tables as batches of cells: delimited text, workbooks, Parquet, Feather and data frames.

A batch's columns are Arrow arrays, of text unless the source has types. cells.py reads them.
"""
