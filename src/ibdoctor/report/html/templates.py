"""Finds and fills the templates."""

from pathlib import Path

from ibdoctor.version import __version__
from ibdoctor.words import count, listing, printable

_PACKAGE = Path(__file__).parents[2]
# A wheel carries the folder inside the package; a checkout has it at the top.
_FOLDERS = [_PACKAGE / "templates", _PACKAGE.parents[1] / "templates"]


def fill(name: str, **values: object) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDERS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else "" if value is None else value,
    )
    environment.filters |= {"counted": count, "listing": listing}
    return environment.get_template(name).render(version=__version__, **values)
