"""For tests of what the oldest supported litellm cannot do."""

from importlib.metadata import version

from packaging.version import Version

IS_OLD_LITELLM = Version(version("litellm")) < Version("1.115.1")
