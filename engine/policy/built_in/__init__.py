"""The policy that Floegate keeps itself, and that is managed in SQL."""
