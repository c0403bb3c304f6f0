"""Tables in and out.

Reading runs bytes → cells (`delimited`, `sheets`) → `layout` → `choice` of columns → values
(`numbers`, `times`). Each step that decides something is apart from the step that applies the
decision, so the decisions made on one block of rows can be applied to the next.
"""

from bayescurve.tables.read import Table, read_points, read_table
from bayescurve.tables.write import csv_text, write_csv

__all__ = ["Table", "csv_text", "read_points", "read_table", "write_csv"]
