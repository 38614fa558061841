"""The exceptions that programs catch. Each is an octavo.Error."""

from octavo._core import Error


class InvalidArgument(Error, ValueError):
    """A feed that the model cannot run on."""


class NoSuchFile(Error):
    pass


class InvalidGraph(Error):
    """A model that cannot be loaded."""


# Octavo does not tell these causes apart.
InvalidProtobuf = InvalidGraph
Fail = RuntimeException = Error
