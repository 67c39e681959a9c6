"""Reads a file of Cedar policies, and refuses one with a policy that could never take effect."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import cedarpy
import orjson

from compat.errors import TrinoError
from compat.syntax.parser import parse_expression
from engine.policy.privileges import NEEDED, Privilege, fold
from engine.policy.source import MaskKind, Rule

SHOW, FILTER, MASK = "show", "filter", "mask"
RESOURCE_TYPES = ("Catalog", "Schema", "Table", "Column")

_GROUPS = {SHOW, *(privilege.lower() for privilege in Privilege)}
_ACTIONS = {FILTER, MASK, *_GROUPS, *NEEDED}
_TYPES = {"Action", "User", "Role", *RESOURCE_TYPES}

Document = dict[str, Any]


@dataclass(frozen=True, slots=True)
class CedarFile:
    """Filters and masks are judged apart from the rest, so that no `forbid` can lift one."""

    access: cedarpy.PolicySet
    restrictions: cedarpy.PolicySet
    rules: Mapping[str, Rule]  # By Cedar's id of each of the `restrictions`.


def read_policies(text: str) -> CedarFile:
    """Raises ValueError, which says what is wrong."""
    document = orjson.loads(cedarpy.policies_to_json_str(text))
    if document["templates"]:
        raise ValueError("it has a template, which nothing links")
    policies: dict[str, Document] = document["staticPolicies"]
    rules = {}
    for key, policy in policies.items():
        name = policy.get("annotations", {}).get("id") or key
        try:
            _check_names(policy)
            if rule := _rule(f"cedar:{name}", policy):
                rules[key] = rule
        except (ValueError, TrinoError) as error:
            raise ValueError(f"{name}: {error}") from None

    def policy_set(*, restricts: bool) -> cedarpy.PolicySet:
        chosen = {key: policy for key, policy in policies.items() if (key in rules) == restricts}
        return cedarpy.PolicySet.from_json_str(orjson.dumps({**document, "staticPolicies": chosen}).decode())

    return CedarFile(policy_set(restricts=False), policy_set(restricts=True), rules)


def _rule(name: str, policy: Document) -> Rule | None:
    annotations = policy.get("annotations", {})
    annotated = [action for action in (FILTER, MASK) if action in annotations]
    named = [entity["id"] for entity in _entities(policy) if entity["type"] == "Action"]
    if not annotated and {FILTER, MASK}.isdisjoint(named):
        return None
    scope = policy["action"].get("entity", {}).get("id")
    if annotated != [scope] or policy["effect"] != "permit" or not annotations[scope]:
        raise ValueError('@filter("...") belongs on a permit of Action::"filter", and @mask("...") of Action::"mask"')
    resource, needed = policy["resource"], "Table" if scope == FILTER else "Column"
    given = resource.get("entity_type") or resource.get("entity", {}).get("type", needed)
    if given != needed and (resource["op"] != "in" or given == "Column"):
        raise ValueError(f"the resource of a {scope} is a {needed}")
    text = annotations[scope]
    if scope == MASK and text.lower() in list(MaskKind):
        return Rule(name, kind=MaskKind(text.lower()))
    parse_expression(text)
    return Rule(name, text, is_trusted=True)


def _check_names(policy: Document) -> None:
    if policy["action"]["op"] == "==" and (action := policy["action"]["entity"]["id"]) in _GROUPS:
        raise ValueError(f'Action::"{action}" is a group: write `action in`')
    for entity in _entities(policy):
        kind, name = entity["type"], entity["id"]
        if kind not in _TYPES:
            raise ValueError(f"there is no entity type {kind}")
        if kind == "Action" and name not in _ACTIONS:
            raise ValueError(f'there is no Action::"{name}"')
        if kind != "Action" and name != fold(name):
            raise ValueError(f'{kind}::"{name}" must be in lower case')
        if name and kind in RESOURCE_TYPES and name.count(".") < RESOURCE_TYPES.index(kind):
            raise ValueError(f'{kind}::"{name}" must be a full name, from the catalog on')


def _entities(node: object) -> Iterator[Document]:
    """Every entity that a policy names. A test of a type alone gives one with an empty id."""
    if isinstance(node, dict) and node.keys() == {"type", "id"} and isinstance(node["type"], str):
        yield node
    elif isinstance(node, dict):
        if isinstance(kind := node.get("entity_type"), str) and kind != "Action":
            yield {"type": kind, "id": ""}
        yield from _entities([child for key, child in node.items() if key != "annotations"])
    elif isinstance(node, list):
        for child in node:
            yield from _entities(child)
