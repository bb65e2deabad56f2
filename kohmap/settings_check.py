"""What a reader takes from a settings file: its language, and whether it is the chain's own."""

from contextlib import suppress
from pathlib import Path

from kohmap.data.store.manifest import Chain, digest_settings
from kohmap.views.language import _

from .errors import InputError


def settings_language(config: str | None) -> str | None:
    """Without the slow check of the whole file. `settings_notices` reports one that is broken."""
    path = Path(config or "").expanduser()
    # Decoding is slow enough to show in `today`. In UTF-16 zeros stand between the letters.
    if path.is_file() and b"lang" in path.read_bytes().replace(b"\0", b""):
        import tomllib

        from kohmap.data.reader.decoding import decode

        with suppress(ValueError, KeyError):
            return str(tomllib.loads(decode(path.read_bytes(), str(path)))["lang"])
    return None


def settings_notices(config: str | None, name: str, chain: Chain) -> list[str]:
    """Two files of one name share a chain, and a file may have been edited since the last run."""
    if digest_settings(config) in ("", chain.settings_digest):
        return []
    from kohmap.flows.settings import load_settings  # slow to import

    try:
        model = load_settings(config).models[name].stored()
    except InputError as error:
        return [_("The settings file cannot be read: {error}", error=str(error))]
    # A setting that the chain's release did not have cannot differ.
    differing = [
        f"{table}.{key}"
        for table, values in chain.settings.items()
        for key, value in values.items()
        if model.get(table, {}).get(key, value) != value
    ]
    if not differing:
        return []
    return [
        _(
            "These results were not computed with the settings in {file}: the chain {chain} has "
            "other values of {settings}. `kohmap run` or `backfill` with this file redoes it; to "
            "keep both, give the file another name.",
            file=config,
            chain=name,
            settings=", ".join(differing),
        )
    ]
