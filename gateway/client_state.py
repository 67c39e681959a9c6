"""What a client does with the changes that a statement reports."""

from collections.abc import Mapping
from dataclasses import replace

from compat.zones import canonical_zone
from engine.request import ClientState, StateChanges


def changed_state(state: ClientState, changes: StateChanges) -> ClientState:
    """`state.zone` is the zone to fall back on, so it must not itself come from SET TIME ZONE."""
    properties = _merged(state.properties, changes.properties)
    transaction_id = None if changes.clear_transaction else changes.started_transaction_id or state.transaction_id
    return replace(
        state,
        catalog=changes.catalog or state.catalog,
        schema=changes.schema or state.schema,
        path=state.path if changes.path is None else changes.path,
        zone=canonical_zone(properties.get("time_zone_id") or state.zone),
        properties=properties,
        prepared=_merged(state.prepared, changes.prepared),
        roles={**state.roles, **changes.roles},
        transaction_id=transaction_id,
    )


def _merged(entries: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in {**entries, **changes}.items() if value is not None}
