"""The templates of the reports, and how they write numbers."""

import jinja2


def template(name: str) -> jinja2.Template:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("rowcast.training.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": number, "percent": "{:.1%}".format, "duration": duration}
    return pages.get_template(name)


def number(value: float, digits: int = 3) -> str:
    """To `digits` significant figures, but with all the digits of a whole part that can be read at a glance."""
    comma = "," if abs(value) >= 10_000 else ""  # Four digits may be a year.
    if 10**digits <= abs(value) + 0.5 < 1e12:
        return format(value, f"z{comma}.0f")
    return format(value, f"z{comma}.{digits}g")


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{number(seconds, 2)} s"
    if seconds >= 1e-3:
        return f"{number(seconds * 1e3, 2)} ms"
    return f"{number(seconds * 1e6, 2)} µs"
