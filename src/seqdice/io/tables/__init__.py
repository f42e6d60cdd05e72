"""Tables as batches of cells: delimited text, Parquet, Excel workbooks and data frames.

A batch's columns are Arrow arrays, of text unless the source has types. cells.py reads them.
"""
