"""Settings from TOML: a preset or a user's file. Each part's own table is defined by that part."""

import difflib
import os
import tomllib
from dataclasses import dataclass, field, fields, is_dataclass, replace
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, get_type_hints

from kohmap.arguments import expand_home
from kohmap.data.breaks.declared import parse_splits
from kohmap.data.decoding import decode
from kohmap.data.groups import GroupSettings, parse_groups
from kohmap.data.instruments import spell_name
from kohmap.data.source import SourceSettings
from kohmap.data.store.layout import DEFAULT_CHAIN, chain_name, file_name
from kohmap.errors import InputError
from kohmap.model.settings import ModelSettings

from .alert_settings import AlertRule, AlertSettings, parse_alerts
from .basket_settings import BasketSettings, parse_basket

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

_PRESETS = files("kohmap.flows") / "presets"
_MODEL_TABLES = ("features", "map", "regime")
_FILE_SETTINGS = {"path", "date_format", "columns"}
_MARKET_SETTINGS = {"engine", "market", "board"}
_T = TypeVar("_T")


@dataclass(frozen=True)
class RunSettings:
    workers: int | None = None
    """Processes for several symbols or variants; by default, one for each core."""
    dask_address: str | None = None
    retry_delays: tuple[float, ...] = (60.0, 600.0)
    """Seconds that a scheduled run waits before each new try after a passing fault."""

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise ValueError(f"run.workers must be at least 1, not {self.workers}.")
        if any(delay < 0 for delay in self.retry_delays):
            raise ValueError("run.retry_delays cannot be negative.")


@dataclass(frozen=True)
class Settings:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    symbols: tuple[str, ...] = ()
    lang: str | None = None
    send_note: bool = False
    """Whether a daily run sends the desk's note to the notification URLs."""
    alerts: AlertSettings = field(default_factory=AlertSettings)
    source: SourceSettings = field(default_factory=SourceSettings)
    sources: dict[str, SourceSettings] = field(default_factory=dict)
    """Of the symbols that have one of their own."""
    groups: dict[str, GroupSettings] = field(default_factory=dict)
    splits: dict[str, dict[date, float]] = field(default_factory=dict)
    """By symbol and first day: new shares for each old one. 1 denies a split."""
    dividends: str | None = None
    """A list, which every run reads."""
    baskets: dict[str, BasketSettings] = field(default_factory=dict)
    run: RunSettings = field(default_factory=RunSettings)
    models: dict[str, ModelSettings] = field(default_factory=dict)
    """By the name of their chain: the file's own model, then its variants."""

    @property
    def other_symbols(self) -> list[str]:
        """The second series that any model's features need."""
        return sorted({name for m in self.models.values() for name in m.features.other_symbols})

    def source_of(self, symbol: str) -> SourceSettings:
        return self.sources.get(symbol, self.source)


def preset_names() -> list[str]:
    return [DEFAULT_CHAIN, *sorted(chain_name(preset.name) for preset in _PRESETS.iterdir())]


def locate_settings(config: str | os.PathLike[str] | None) -> str | None:
    """A preset's name as it is, and a file as an absolute path."""
    if config is None or config in preset_names():
        return config if config is None else str(config)
    path = expand_home(config).absolute()
    if not path.is_file():
        raise InputError(
            f"There is no settings file {path}. --config takes a TOML file or a preset: "
            f"{', '.join(preset_names())}."
        )
    return str(path)


def load_settings(config: str | os.PathLike[str] | None) -> Settings:
    where = locate_settings(config) or DEFAULT_CHAIN
    tables = _preset(where, where) if where in preset_names() else _read(Path(where))
    name, folder = chain_name(where), Path(where).parent
    base = _overlay(_preset(tables.pop("preset", DEFAULT_CHAIN), where), _take_model(tables))
    variants = _take_tables(
        tables, "variants", "a variant is a table, such as [variants.wide.map]", where
    )
    own_sources = _take_tables(
        tables, "sources", "a symbol's source is a table, such as [sources.SBER]", where
    )
    splits = _take_tables(
        tables, "splits", "a symbol's splits are a table, such as [splits.GMKN]", where
    )
    baskets = _take_tables(tables, "baskets", "a basket is a table, such as [baskets.FUND]", where)
    baskets = {spell_name(n): parse_basket(n, table, folder, where) for n, table in baskets.items()}
    try:
        for symbol, table in splits.items():
            tables.setdefault("splits", {})[spell_name(symbol)] = parse_splits(table)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
    if "models" in tables:
        raise InputError(f"{where}: unknown setting 'models'. Further models are [variants.NAME].")
    groups = parse_groups(tables.pop("groups", {}), where)
    if both := groups.keys() & baskets.keys():
        raise InputError(f"{where}: {min(both)} is a group and a basket. Give one another name.")
    alerts = parse_alerts(tables.pop("alerts", {}), where)
    settings = replace(_validate(Settings, tables, where), groups=groups, alerts=alerts)

    models = {name: _validate(ModelSettings, base, where)}
    for variant, changes in variants.items():
        if not variant.replace("-", "_").isidentifier():
            raise InputError(f"{where}: name the variant {variant!r} with letters, digits and '-'.")
        start = _preset(changes.pop("preset"), where) if "preset" in changes else base
        model = _validate(ModelSettings, _overlay(start, changes), f"{where}, variant {variant}")
        models[f"{name}.{variant}"] = model
    for chain, model in models.items():
        file_name(chain)
        models[chain] = replace(model, regime=_absolute(model.regime, folder, "labels"))
    source = _absolute(settings.source, folder, "path", "ca_bundle")
    sources = {
        spell_name(symbol): _own_source(source, table, folder, f"{where}, [sources.{symbol}]")
        for symbol, table in own_sources.items()
    }
    settings = replace(settings, source=source, sources=sources, models=models, baskets=baskets)
    dividends = _absolute(settings, folder, "dividends").dividends
    return replace(settings, symbols=_list_symbols(settings, where), dividends=dividends)


def parse_model(stored: dict[str, Any]) -> ModelSettings:
    changed = {} if stored == ModelSettings().stored() else stored
    return _validate(ModelSettings, changed, "The stored settings")


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(path.read_bytes(), str(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text goes in quotes, a Windows path in single "
            "ones, and numbers take a decimal point."
        ) from error


def _preset(name: object, where: str) -> dict[str, Any]:
    if name not in preset_names():
        raise InputError(f"{where}: no preset {name!r}. Choose from {', '.join(preset_names())}.")
    if name == DEFAULT_CHAIN:
        return {}
    return tomllib.loads((_PRESETS / f"{name}.toml").read_text(encoding="utf-8"))


def _take_tables(tables: dict[str, Any], name: str, rule: str, where: str) -> dict[str, Any]:
    inner = tables.pop(name, {})
    if not isinstance(inner, dict) or not all(isinstance(v, dict) for v in inner.values()):
        raise InputError(f"{where}: {rule}.")
    return inner


def _own_source(
    common: SourceSettings, table: dict[str, Any], folder: Path, where: str
) -> SourceSettings:
    """A table that says where the bars are takes from `[source]` only how to connect."""
    moves = table.keys() & {"path", "url", *_MARKET_SETTINGS}
    left_out = _FILE_SETTINGS | _MARKET_SETTINGS if moves else set()
    inherited = {name: value for name, value in vars(common).items() if name not in left_out}
    source = _validate(Settings, {"source": inherited | table}, where).source
    return _absolute(source, folder, "path", "ca_bundle")  # type: ignore[no-any-return]


def _list_symbols(settings: Settings, where: str) -> tuple[str, ...]:
    """Those under `symbols`; for lack of them or beside groups, those with their own source."""
    symbols = tuple(dict.fromkeys(map(spell_name, settings.symbols)))
    unlisted = [s for s in settings.sources if s not in (*symbols, *settings.other_symbols)]
    if symbols and unlisted and not (settings.groups or settings.baskets):
        raise InputError(
            f"{where}: [sources.{unlisted[0]}] is for a symbol that `symbols` does not list. "
            "Add it there, or correct its name."
        )
    return (*symbols, *unlisted)


def _take_model(tables: dict[str, Any]) -> dict[str, Any]:
    return {name: tables.pop(name) for name in _MODEL_TABLES if name in tables}


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, table in changes.items():
        merged[name] = base.get(name, {}) | table if isinstance(table, dict) else table
    return merged


def _absolute(table: Any, folder: Path, *names: str) -> Any:
    """Paths count from the settings file, since a scheduled run starts in a temporary folder."""
    paths = {name: getattr(table, name) for name in names if getattr(table, name)}
    return replace(table, **{n: os.fspath(folder / expand_home(p)) for n, p in paths.items()})


def _validate(kind: type[_T], tables: dict[str, Any], where: str) -> _T:
    if not tables:  # the defaults need no checking
        return kind()
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(kind).validate_python(tables)
    except ValidationError as error:
        problems = " ".join(dict.fromkeys(_explain(problem) for problem in error.errors()))
        # Not chained: pydantic's own text repeats the values, and a proxy's may hold a password.
        raise InputError(f"{where}: {problems}") from None


def _explain(problem: "ErrorDetails") -> str:
    setting = ".".join(map(str, problem["loc"]))
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"]).rstrip(".") + "."
    if problem["type"] != "unexpected_keyword_argument":
        return f"{setting}: {problem['msg'].replace('tuple', 'list')}."
    known = _known_settings()
    table = setting.rpartition(".")[0]
    homes = [name for name in known if name.rpartition(".")[2] == problem["loc"][-1]]
    close = [
        name for name in homes or difflib.get_close_matches(setting, known, 1) if name != setting
    ]
    siblings = (name.rpartition(".")[2] for name in known if name.rpartition(".")[0] == table)
    hint = f"Did you mean {close[0]!r}?" if close else f"Known here: {', '.join(siblings)}."
    return f"unknown setting {setting!r}. {hint}"


def _known_settings() -> list[str]:
    tables = get_type_hints(ModelSettings) | get_type_hints(Settings)
    del tables["models"], tables["__pydantic_config__"]
    inner = [
        f"{name}.{setting.name}"
        for name, kind in tables.items()
        if is_dataclass(kind)
        for setting in fields(AlertRule if kind is AlertSettings else kind)
    ]
    return [*tables, "preset", "variants", *inner]
