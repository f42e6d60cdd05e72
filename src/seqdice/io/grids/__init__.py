"""Text files and workbooks as rows of cells. Tables and transition matrices both start here.

Nothing here needs an extra until a workbook is opened.
"""
