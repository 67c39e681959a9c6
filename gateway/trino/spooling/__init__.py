"""The spooling protocol: rows travel in compressed segments, inside pages or at addresses of their own."""
