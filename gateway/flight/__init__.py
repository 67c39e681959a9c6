"""Arrow Flight SQL: calls in, calls to the query service, Arrow out."""
