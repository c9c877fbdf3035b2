"""This folder's templates. They escape whatever they are given."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from wordvec_tasks.report.tables import shown


@cache
def template(name: str) -> Template:
    pages = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["shown"] = shown
    pages.policies["json.dumps_kwargs"] = {"sort_keys": True, "ensure_ascii": False, "separators": (",", ":")}
    return pages.get_template(name)
