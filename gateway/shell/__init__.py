"""`floegate sql`: a shell on an embedded engine, or on a server."""
