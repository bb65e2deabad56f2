"""`[alerts]` in the settings: what is worth a message."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from kohmap.data.instruments import spell_name
from kohmap.data.store.groups import Group
from kohmap.errors import InputError

DEFAULT_EVENTS = ("var", "move", "breadth", "zone", "regime")
EVENTS = (*DEFAULT_EVENTS, "unfamiliar")


@dataclass(frozen=True)
class AlertRule:
    """What is None is left to a wider table."""

    events: tuple[str, ...] | None = None
    var_limit: float | None = None


@dataclass(frozen=True)
class AlertSettings:
    common: AlertRule = AlertRule()
    symbols: dict[str, AlertRule] = field(default_factory=dict)
    groups: dict[str, AlertRule] = field(default_factory=dict)
    """Each is for its group's members, and for its breadth."""

    def of_symbol(self, symbol: str, groups: Sequence[Group]) -> AlertRule:
        """Its own table decides, then those of its groups in their order, then the common one."""
        inside = {group.name for group in groups if symbol in group.members}
        shared = (rule for name, rule in self.groups.items() if name in inside)
        return self._merged(self.symbols.get(symbol, AlertRule()), *shared)

    def of_group(self, name: str) -> AlertRule:
        return self._merged(self.groups.get(name, AlertRule()))

    def _merged(self, *narrower: AlertRule) -> AlertRule:
        rules = (*narrower, self.common)
        return AlertRule(
            next((rule.events for rule in rules if rule.events is not None), DEFAULT_EVENTS),
            next((rule.var_limit for rule in rules if rule.var_limit), None),
        )


def parse_alerts(table: Any, where: str) -> AlertSettings:
    common = _table(table, f"{where}: `alerts` is a table, [alerts].")
    narrower = {}
    for part, example in (("symbols", "SBER"), ("groups", "BANKS")):
        hint = f"{where}: `alerts.{part}` holds a table for each, as [alerts.{part}.{example}]."
        narrower[part] = {
            spell_name(name): _rule(_table(own, hint), f"{where}, [alerts.{part}.{name}]")
            for name, own in _table(common.pop(part, {}), hint).items()
        }
    return AlertSettings(_rule(common, f"{where}, [alerts]"), **narrower)


def _table(value: Any, hint: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(hint)
    return dict(value)


def _rule(table: dict[str, Any], where: str) -> AlertRule:
    if unknown := table.keys() - {"events", "var_limit"}:
        raise InputError(
            f"{where}: unknown setting {min(unknown)!r}. Known here: events, var_limit."
        )
    events, limit = table.get("events"), table.get("var_limit")
    if events is not None and not (isinstance(events, list) and all(e in EVENTS for e in events)):
        raise InputError(
            f"{where}: `events` is a list of any of {', '.join(EVENTS)}, not {events!r}."
        )
    if limit is not None and not (isinstance(limit, float) and 0 < limit < 1):
        raise InputError(
            f"{where}: `var_limit` is a fraction between 0 and 1, such as 0.05 for 5%, "
            f"not {limit!r}."
        )
    return AlertRule(None if events is None else tuple(events), limit)
