"""The exceptions that the library raises."""


class Error(Exception):
    """The base of every ocl_dnn error."""


class InvalidArgument(Error, ValueError):
    """The call makes no sense on any device."""


class InvalidIndex(InvalidArgument, IndexError):
    """An index lies outside its tensor."""


class Unsupported(Error):
    """The call is sensible, but this device or this implementation cannot run it."""


class DeviceError(Error):
    """There is no device, or a build or a launch failed."""


class OutOfMemory(Error, MemoryError):
    """The device cannot hold the buffer."""
