"""SurgEye's own operators. Importing a module registers those in it, in the order that the docs list them."""

from importlib import import_module

for _name in "signals episodes arithmetic measures truths labels actions picture ranking overview".split():
    import_module(f"{__name__}.{_name}")
