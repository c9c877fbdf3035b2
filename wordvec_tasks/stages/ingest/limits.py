"""What a source may hold. Each limit lies far above real corpora and bounds the memory or time of a bad file."""

ROW_BYTES = 1 << 20
"""One stored row, and so the longest token."""
RECORD_BYTES = 64 << 20
"""One record of JSON, CSV, TSV, Parquet or Arrow."""
DOCUMENT_BYTES = 1 << 30
"""One document of plain text."""
PACKING_DEPTH = 4
"""Layers of compression and archives; a `.tar.gz` has two."""
UNPACKING_RATIO = 500
UNPACKING_GRACE_BYTES = 64 << 20
"""What any file may unpack to, whatever its ratio."""
LISTED_RECORDS = 1000
"""Skipped records that are listed for one source. All are counted."""
