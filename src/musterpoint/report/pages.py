"""HTML pages that open offline. Every value is escaped."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from musterpoint import __version__


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("musterpoint.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, /, **values: object) -> str:
    """Fill a template of `report/templates/`; most extend `page.html`."""
    return _environment().get_template(template).render({"version": __version__, **values})
