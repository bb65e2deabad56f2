"""What the store's codes are called in the reader's language: regimes, zones and features."""

from kohmap.data.store.chain import ChainView

from .language import N_, _

_NAMES = {
    "calm": N_("calm"),
    "normal": N_("normal"),
    "stress": N_("stress"),
    "bull": N_("bull"),
    "bear": N_("bear"),
    "quiet-fall": N_("quiet fall"),
    "quiet-range": N_("quiet range"),
    "quiet-rise": N_("quiet rise"),
    "fall": N_("fall"),
    "range": N_("range"),
    "rise": N_("rise"),
    "turbulent-fall": N_("turbulent fall"),
    "turbulent-range": N_("turbulent range"),
    "turbulent-rise": N_("turbulent rise"),
}


def name_of(code: str) -> str:
    """A regime, a trend or a zone. A user's own label is never passed here."""
    return _(_NAMES[code])


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves a symbol in the text alone."""
    return text[:1].upper() + text[1:]


def feature_titles(chain: ChainView) -> dict[str, str]:
    """By the features' names, in their order."""
    return {feature.name: feature.title for feature in chain.features}
