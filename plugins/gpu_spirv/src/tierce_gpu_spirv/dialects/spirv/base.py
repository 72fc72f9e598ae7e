"""The dialect object, which every other module here adds to."""

from tierce.dialect import Dialect

dialect = Dialect("spirv")
