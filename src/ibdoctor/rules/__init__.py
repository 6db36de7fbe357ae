"""Rules turn a fabric into faults. Each module defines its `Rule`s, and is found without being listed."""

import importlib
import pkgutil
from functools import cache

from ibdoctor.rules.rule import AREAS, Rule


@cache
def all_rules() -> dict[str, Rule]:
    modules = [
        importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)
    ]
    rules = [value for module in modules for value in vars(module).values() if isinstance(value, Rule)]
    return {rule.id: rule for rule in sorted(rules, key=lambda rule: (AREAS.index(rule.area), rule.id))}
