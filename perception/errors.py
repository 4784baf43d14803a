"""Failures that a user can act on. Their messages name the cause and are safe to show."""


class SurgEyeError(Exception):
    """Base of every expected failure: shown as a message, never as a traceback."""


class InputError(SurgEyeError, ValueError):
    """A file, argument or setting is wrong."""


class NotFoundError(InputError):
    """No case, conversation or trace has this id."""


class TooLargeError(InputError):
    """The input is past a documented limit."""


class BusyError(SurgEyeError):
    """A bounded queue is full; the same request can succeed later."""


class BackendError(SurgEyeError):
    """A model, database or storage service is down or misbehaves."""
