"""Files outside any catalog: read as tables, and written by COPY."""
