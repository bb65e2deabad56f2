"""Notices when a settings file is not the one that its chain was computed with."""

from kohmap.data.store.records import Chain, digest_settings
from kohmap.views.language import _

from .errors import InputError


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
