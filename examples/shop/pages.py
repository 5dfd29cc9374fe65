"""The shop's HTML. Nothing here is about TrueTaste, except that a link carries its list's id."""

from html import escape
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse

from examples.shop.products import PRODUCTS

MENU = """<nav><a href="/">Home</a> · <a href="/basket">Basket</a>
<form method="post" action="/sign-in?customer=customer-0"><button>Sign in</button></form></nav>"""


def page(title: str, *parts: str) -> HTMLResponse:
    heading = f"<title>{escape(title)}</title>{MENU}<h1>{escape(title)}</h1>"
    return HTMLResponse(f"<!doctype html><meta charset=utf-8>{heading}{''.join(parts)}")


def shelf(name: str, skus: list[str], recommendation_id: str = "") -> str:
    """Nothing at all, if there is nothing to put on it."""
    query = escape(urlencode({"via": recommendation_id}))
    links = "".join(
        f'<li><a href="/products/{sku}?{query}">{escape(str(PRODUCTS[sku]["title"]))}</a>'
        f" €{PRODUCTS[sku]['price']}"
        for sku in skus
        if sku in PRODUCTS
    )
    return links and f'<section aria-label="{name}"><h2>{name}</h2><ul>{links}</ul></section>'


def button(text: str, address: str) -> str:
    return f'<form method="post" action="{escape(address)}"><button>{text}</button></form>'
