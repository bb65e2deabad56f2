"""The report: one HTML page that needs no network."""

from jinja2 import Environment, PackageLoader

from kohmap.views.card import make_card
from kohmap.views.card_text import card_markdown
from kohmap.views.chain import ChainView


def render_report(chain: ChainView) -> str:
    templates = Environment(loader=PackageLoader("kohmap.views.report"), autoescape=True)
    card = make_card(chain)
    return templates.get_template("page.html").render(card=card, text=card_markdown(card))
