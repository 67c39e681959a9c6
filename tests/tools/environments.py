"""Tools from PyPI, each installed once into an environment of its own in the user's cache directory."""

import hashlib
import subprocess
import sys

from tests.stack.java import cached


def dbt():
    # dbt-core 1.12 cannot be installed from PyPI alone: its parser downloads a binary as it is built.
    return program("dbt", "dbt-trino==1.11.0", "dbt-core~=1.11.0")


def superset():
    # Superset imports rich and cachetools without requiring them, and fails with later versions of flask-caching.
    return program("superset", "apache-superset[trino]==6.1.0", "rich", "cachetools", "flask-caching<2.4")


def variables(**values):
    """The start of a command that sets these. Without its bytecode, a tool takes several times as long to start."""
    return ["env", "-u", "PYTHONDONTWRITEBYTECODE", *(f"{name}={value}" for name, value in values.items())]


def program(name, *requirements):
    def install(folder):
        subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, "env"], cwd=folder, check=True)
        subprocess.run(["uv", "pip", "install", "--quiet", "--python", "env", *requirements], cwd=folder, check=True)

    return cached(f"{name}-{hashlib.sha256(repr(requirements).encode()).hexdigest()[:12]}", install) / "env/bin" / name
