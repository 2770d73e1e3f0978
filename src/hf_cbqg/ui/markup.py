"""The page's HTML. Users' text reaches it only through these templates, which escape it."""

from typing import Any

import gradio
import jinja2

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)


def render(macro: str, *values: Any) -> str:
    return str(getattr(_TEMPLATES.get_template("parts.html").module, macro)(*values))


def panel(**options: Any) -> gradio.HTML:
    return gradio.HTML(apply_default_css=False, **options)
