"""What a reader takes from a settings file: its language, and whether it is the chain's own."""

import tomllib
from contextlib import suppress
from dataclasses import replace

from kohmap.data.store.manifest import digest_settings
from kohmap.record import ChainRecord, SettingsCheck

from .arguments import expand_home
from .errors import InputError


def settings_language(config: str | None) -> str | None:
    """Without the slow check of the whole file. `check_settings` reports one that is broken."""
    path = expand_home(config or "")
    # In UTF-16, zeros stand between the letters.
    if path.is_file() and b"lang" in path.read_bytes().replace(b"\0", b""):
        from kohmap.data.decoding import decode  # which is slow to import

        with suppress(ValueError, KeyError):
            return str(tomllib.loads(decode(path.read_bytes(), str(path)))["lang"])
    return None


def check_settings(chain: ChainRecord, config: str | None) -> ChainRecord:
    """Two files of one name share a chain, and a file may have been edited since the last run."""
    if config is None or digest_settings(config) in ("", chain.settings_digest):
        return chain
    from kohmap.flows.settings import load_settings  # which imports pandas

    try:
        model = load_settings(config).models[chain.name].stored()
    except InputError as error:
        return replace(chain, settings_check=SettingsCheck(config, error=str(error)))
    # A setting that the chain's release did not have cannot differ.
    differing = tuple(
        f"{table}.{key}"
        for table, values in chain.stored_settings.items()
        for key, value in values.items()
        if model.get(table, {}).get(key, value) != value
    )
    return replace(chain, settings_check=SettingsCheck(config, differing)) if differing else chain
