"""Values that are worked out when they are first used."""

import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """The standard `cached_property` as it is from Python 3.12, without a lock.

        Python 3.11 has one lock for all instances. A receipt that is abandoned while it waits for a store would hold
        that, and so stop every other read in a server.
        """

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = instance.__dict__[self.attrname] = self.func(instance)
            return value
