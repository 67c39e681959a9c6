"""Opens the source that the configuration names, and imports no other."""

from pathlib import Path

from engine.policy.source import Policy, PolicySource
from gateway.policy.settings import PolicySettings


def open_policy(settings: PolicySettings | None, data_dir: Path) -> Policy | None:
    """Raises SetupError."""
    if settings is None:
        return None
    return Policy(_source(settings, data_dir), settings.hash_key.get_secret_value() if settings.hash_key else None)


def _source(settings: PolicySettings, data_dir: Path) -> PolicySource:
    if settings.opa:
        from gateway.policy.opa import OpaSource

        return OpaSource(settings.opa)
    if settings.cedar:
        from gateway.policy.cedar import CedarSource

        return CedarSource(settings.cedar.policies.expanduser())
    from engine.policy.built_in.source import BuiltInSource
    from engine.policy.built_in.store import Store

    address = settings.built_in.database if settings.built_in else None
    return BuiltInSource(Store(address.get_secret_value() if address else data_dir / "policy.db"))
