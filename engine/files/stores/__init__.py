"""The places where files are kept."""
