"""The engine in this process, loaded on a thread of its own so that the prompt need not wait."""

import threading
from concurrent.futures import Future
from dataclasses import replace
from typing import TYPE_CHECKING

from compat.limits import THREAD_STACK_BYTES
from engine.files.settings import OwnFileSettings
from engine.request import ClientState, Identity
from gateway.client_state import changed_state
from gateway.configuration import Settings
from gateway.shell.connection import Steps

if TYPE_CHECKING:
    from gateway.shell.own_engine import OwnEngine


class Embedded:
    def __init__(self, settings: Settings, identity: Identity, state: ClientState) -> None:
        self._settings = settings.model_copy(update={"files": OwnFileSettings.of(settings.files)})
        self._identity = identity
        self._state = replace(
            state, supports_transactions=True, capabilities=frozenset({"PARAMETRIC_DATETIME", "PATH"})
        )
        self._own_zone = state.zone
        self._engine: Future[OwnEngine] | None = None

    @property
    def place(self) -> tuple[str | None, str | None]:
        return self._state.catalog, self._state.schema

    def start(self) -> None:
        self._loading()

    def run(self, sql: str, aside: bool = False) -> Steps:
        state = replace(self._state, transaction_id=None) if aside else self._state
        changes = yield from self._loading().result().run(sql, self._identity, state)
        if not aside:
            self._state = changed_state(replace(self._state, zone=self._own_zone), changes)

    def close(self) -> None:
        if self._engine and not self._engine.exception():
            self._engine.result().close()

    def _loading(self) -> "Future[OwnEngine]":
        if self._engine is None:
            self._engine = Future()
            threading.stack_size(THREAD_STACK_BYTES)
            threading.Thread(target=self._load, args=(self._engine,), name="start", daemon=True).start()
        return self._engine

    def _load(self, loaded: "Future[OwnEngine]") -> None:
        try:
            from gateway.shell.own_engine import OwnEngine

            loaded.set_result(OwnEngine(self._settings))
        except Exception as error:
            loaded.set_exception(error)
