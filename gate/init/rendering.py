"""Fills the templates in this package."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from gate.config.writing import as_yaml

# After a change here, run `make generate`.
REPOSITORY = "OWNER/kappa-gate"


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


@cache
def _environment() -> Environment:
    # Jinja's own braces would collide with the `${{ }}` of workflows.
    environment = Environment(
        loader=PackageLoader(__package__),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters["yaml"] = as_yaml
    environment.globals["repository"] = REPOSITORY
    return environment
