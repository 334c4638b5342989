"""Parameters as the library's options, whose names, defaults and help all come from the library."""

import csv
import inspect
import numbers
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from steadfit import _native
from steadfit._handles import parse

Result = TypeVar("Result")

# Where scikit-learn has a name of its own.
RENAMED = {"lambda": "alpha", "threads": "n_jobs", "seed": "random_state"}

# Parameters of scikit-learn's linear models that have another form here.
EQUIVALENTS = {
    "max_iter": "use `max_passes`, or `epochs` with a gradient solver",
    "penalty": "`alpha` is the strength of the L2 penalty, and `l1` that of the L1 penalty",
    "l1_ratio": "ElasticNet(alpha=a, l1_ratio=r) is `l1=a * r, alpha=a * (1 - r)`",
    "cv": 'a penalty that is "auto", as `alpha` is by default, is tuned on held-out rows; '
    "`loo_estimator`, `path_folds`, `time` and fit's `groups` say how they are held out",
}

# These are about files, or are arguments of fit.
NOT_PARAMETERS = {
    "target",
    "format",
    "separator",
    "no-header",
    "encoding",
    "skip-rows",
    "first-index",
    "no-intercept",
}

DESCRIPTIONS = {
    RENAMED.get(option["name"], option["name"].replace("-", "_")): option
    for option in parse(_native.describe_options())["options"]
    if option["name"] not in NOT_PARAMETERS
}
FIT_PARAMETERS = [name for name, option in DESCRIPTIONS.items() if "fit" in option["commands"]]
TABLE_PARAMETERS = frozenset(
    name for name in FIT_PARAMETERS if DESCRIPTIONS[name]["group"] == DESCRIPTIONS["id"]["group"]
) | {"cluster"}


_SPELLINGS = {f"--{option['name']}": f"`{name}`" for name, option in DESCRIPTIONS.items()}
_SPELLINGS["--no-intercept"] = "`fit_intercept=False`"
_SPELLINGS["--interval"] = "`level`"
_SPELLINGS["--curves auto --pairs auto"] = '`curves="auto", pairs="auto"`'
_QUOTATION_OR_OPTION = re.compile(
    r"(?<!\w)'.*?'(?!\w)|--curves auto --pairs auto|--[a-z][a-z0-9-]*"
)


def with_parameter_names(message: str) -> str:
    """The library names options as the command does. What it quotes from the data stays."""
    return _QUOTATION_OR_OPTION.sub(lambda found: _SPELLINGS.get(found[0], found[0]), message)


def call(function: Callable[..., Result], *arguments: Any) -> Result:
    """Calls the library, whose errors then name parameters."""
    try:
        return function(*arguments)
    except (ValueError, MemoryError) as error:
        if type(error) in (ValueError, MemoryError):
            error.args = (with_parameter_names(str(error)),)
        raise


def _as_item(text: str) -> str:
    """Lists are written as a table's cells are."""
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n') else text


def _as_range(item: object) -> str:
    """A pair such as (0, None) is written 0:"""
    if isinstance(item, tuple | list | np.ndarray):
        return ":".join("" if end is None else str(end) for end in item)
    return str(item)


def _is_one_range(value: object) -> bool:
    ends = value if isinstance(value, tuple | list) else ()
    return len(ends) == 2 and all(end is None or isinstance(end, numbers.Real) for end in ends)


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if type(value) in (int, float):  # the checks below are slow
        return str(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Mapping):
        return ",".join(_as_item(f"{key}={_as_range(item)}") for key, item in value.items())
    if isinstance(value, Iterable):
        return ",".join(_as_item(_as_range(item)) for item in value)
    return str(value)


def as_list(value: object) -> list[str]:
    """The items of a parameter that is either a list or text such as "a,b"."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [str(item) for item in value]
    lines = csv.reader(str(value).splitlines(keepends=True), skipinitialspace=True)
    return [item for line in lines for item in line if item]


def _means_all_cpus(n_jobs: object) -> bool:
    return isinstance(n_jobs, numbers.Integral) and int(n_jobs) < 0


def unknown_parameter(owner: str, name: str) -> str:
    advice = f": {EQUIVALENTS[name]}" if name in EQUIVALENTS else ""
    return f"{owner} has no parameter {name!r}{advice}"


def to_options(parameters: Mapping[str, Any], command: str) -> dict[str, str]:
    """None leaves the library's default."""
    options = {}
    for name, value in parameters.items():
        if name not in DESCRIPTIONS or command not in DESCRIPTIONS[name]["commands"]:
            raise TypeError(unknown_parameter(command, name))
        if isinstance(value, np.random.RandomState):
            options[DESCRIPTIONS[name]["name"]] = str(value.randint(2**31))
        elif name in ("curves", "pairs") and isinstance(value, bool):
            options.update({name: "auto"} if value else {})
        elif name == "bounds" and _is_one_range(value):
            options[name] = _as_range(value)
        elif value is not None and not (name == "n_jobs" and _means_all_cpus(value)):
            options[DESCRIPTIONS[name]["name"]] = as_text(value)
    return options


def from_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters behind a saved model's settings."""
    names = {DESCRIPTIONS[name]["name"]: name for name in FIT_PARAMETERS}
    parameters = {names[option]: value for option, value in settings.items() if option in names}
    return parameters | {"fit_intercept": not settings.get("no-intercept", False)}


def declare_parameters(init: Callable[..., None]) -> None:
    """Spells `**options` out in the signature, which is where scikit-learn looks for parameters."""
    signature = inspect.signature(init)
    *named, _ = signature.parameters.values()
    named += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
        for name in FIT_PARAMETERS
        if name not in signature.parameters
    ]
    init.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]


def parameter_help() -> str:
    def entry(name: str) -> str:
        option = DESCRIPTIONS[name]
        kind = ", ".join(option["choices"]) if option["choices"] else option["kind"]
        default = option["default"] or option["otherwise"]
        text = option["help"] + (f" (None: {default})" if default else "")
        return f"    {name} : {kind}\n" + textwrap.indent(textwrap.fill(text, 80), " " * 8)

    return "\n    Parameters\n    ----------\n" + "\n".join(map(entry, FIT_PARAMETERS)) + "\n"
