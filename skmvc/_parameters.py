"""Checking an estimator's parameters, and reading those that have an entry for each view."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class Rule(NamedTuple):
    """One form that a parameter may take."""

    description: str  # completes the sentence "The parameter must be ..."
    allows: Callable[[Any], bool]


Rules = dict[str, list[Rule]]  # by parameter; a value must satisfy one rule of its list


def number(kind: type, description: str, holds: Callable[[Any], bool]) -> Rule:
    """Allow the numbers of this ``kind`` for which a condition ``holds``, but no booleans."""
    return Rule(description, lambda x: isinstance(x, kind) and not isinstance(x, bool) and holds(x))


def integer(least: int) -> Rule:
    """Allow the integers from ``least`` upwards."""
    return number(Integral, f"an integer of at least {least}", lambda x: x >= least)


def option(value: str | None) -> Rule:
    """Allow exactly this value."""
    return Rule(repr(value), lambda x: isinstance(x, type(value)) and x == value)


AUTO = option("auto")
NONE = option(None)
BOOLEAN = Rule("a boolean", lambda x: isinstance(x, bool | np.bool_))
NON_NEGATIVE = number(Real, "a number of at least 0", lambda x: 0 <= x < math.inf)
PER_VIEW = Rule(
    "a list or dict with an entry for each view",
    lambda x: isinstance(x, list | tuple | Mapping) and len(x) > 0,
)

# The parameters that every estimator has.
COMMON_RULES: Rules = {
    "views": [NONE, option("prefix"), PER_VIEW],
    "random_state": [
        NONE,
        number(Integral, "an integer from 0 to 2**32 - 1", lambda x: 0 <= x < 2**32),
        Rule("a RandomState", lambda x: isinstance(x, np.random.RandomState)),
    ],
}


def check_parameter(name: str, value: Any, rules: list[Rule]) -> None:
    """Raise a ValueError unless one of the rules allows the value."""
    if not any(rule.allows(value) for rule in rules):
        allowed = " or ".join(rule.description for rule in rules)
        raise ValueError(f"The {name!r} parameter must be {allowed}. Got {value!r} instead.")


def check_parameters(estimator: Any, rules: Rules) -> None:
    """Check each parameter that has rules, as the estimator's attribute of that name holds it."""
    for name, own_rules in rules.items():
        check_parameter(name, getattr(estimator, name), own_rules)


def check_limits(estimator: Any, limits: Mapping[str, int]) -> None:
    """Refuse sizes so large that the fit would only fail after hours, or run out of memory."""
    for name, limit in limits.items():
        value = getattr(estimator, name)
        if isinstance(value, Integral) and int(value) > limit:
            raise ValueError(
                f"The {name!r} parameter must be at most {limit:,}. Got {value} instead."
            )


def per_view(parameter: str, value: Any, names: list[str]) -> list[Any]:
    """Give one value for each view, from a single value, a list, or a dict by view name."""
    if isinstance(value, Mapping):
        by_name = entries_by_key(value)
        if set(by_name) == set(names):
            return [by_name[name] for name in names]
    elif not isinstance(value, list | tuple):
        return [value] * len(names)
    elif len(value) == len(names):
        return list(value)
    raise ValueError(f"{parameter} needs one entry for each of the views {names}; got {value!r}.")


def entries_by_key(value: Any) -> dict[str, Any]:
    """Give a dict's entries by name, or a list's by position. Any other value has no entries."""
    if isinstance(value, Mapping):
        return {str(name): entry for name, entry in value.items()}
    if isinstance(value, list | tuple):
        return {str(position): entry for position, entry in enumerate(value)}
    return {}


def get_entry_params(parameter: str, value: Any) -> dict[str, Any]:
    """List a list's or dict's entries and their parameters, as in ``autoencoder__rna__sizes``."""
    params = {}
    for key, entry in entries_by_key(value).items():
        params[f"{parameter}__{key}"] = entry
        if hasattr(entry, "get_params"):
            for name, nested in entry.get_params().items():
                params[f"{parameter}__{key}__{name}"] = nested
    return params


def set_entry_params(estimator: Any, parameter: str, params: dict[str, Any]) -> dict[str, Any]:
    """Set those of the ``params`` that ``get_entry_params`` lists, and return the others."""
    value = params.get(parameter, getattr(estimator, parameter))
    entries = entries_by_key(value)
    prefix = f"{parameter}__"
    names = [name for name in params if name.startswith(prefix)]
    if not (entries and names):
        return params
    for name in sorted(names, key=len):  # replace an entry before setting its parameters
        key, _, nested = name.removeprefix(prefix).partition("__")
        if key not in entries or (nested and not hasattr(entries[key], "set_params")):
            known = list(get_entry_params(parameter, entries))
            raise ValueError(f"Invalid parameter {name!r}. Those of {parameter} are {known}.")
        entries[key] = entries[key].set_params(**{nested: params[name]}) if nested else params[name]
    setattr(estimator, parameter, entries if isinstance(value, Mapping) else list(entries.values()))
    return {name: entry for name, entry in params.items() if name not in (parameter, *names)}
