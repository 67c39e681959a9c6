"""From the bytes of files to typed rows, and back."""
