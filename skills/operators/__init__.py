"""SurgEye's own operators. Every module here is imported, which registers the operators in it."""

from importlib import import_module
from pkgutil import iter_modules

_FIRST = "signals episodes arithmetic measures truths labels actions picture technique ranking overview".split()
"""The order in which the docs list them. Other modules follow by name."""

for _name in (*_FIRST, *(module.name for module in iter_modules(__path__))):
    import_module(f"{__name__}.{_name}")
