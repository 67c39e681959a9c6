"""Locust's users. Each has a name of their own, and runs a page of queries again and again with no pause."""

import json
import os
from itertools import count
from pathlib import Path

from locust import User, task
from trino.dbapi import Connection

from loadtests.templates import fill

_PLAN = json.loads(Path(os.environ["LOADTEST_PLAN"]).read_text())
_numbers = count()


class Viewer(User):
    def on_start(self) -> None:
        number = next(_numbers)
        self._connection = Connection(**_PLAN["connections"][number])
        self._runs = count(number * 101)

    @task
    def view(self) -> None:
        run = next(self._runs)
        for template in _PLAN["queries"]:
            with self.environment.events.request.measure("SQL", "statement"):
                self._connection.cursor().execute(fill(template, _PLAN["scale"], run)).fetchall()
