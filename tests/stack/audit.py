"""Reading a server's audit log."""

import json

from gateway.watching.audit.chain import files_in


def entries(data_dir, *events):
    """Those of these kinds, or all. A line that is being written is left out."""
    lines = [json.loads(line) for file in files_in(data_dir / "audit") for line in file.read_text().split("\n")[:-1]]
    return [line for line in lines if not events or line["event"] in events]
