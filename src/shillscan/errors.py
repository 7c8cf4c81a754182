"""The errors that callers can catch."""


class InputError(ValueError):
    """A file, table or setting can't be used. The message names the cause and, if any, the fix."""


class HaltError(InputError):
    """The store or the cluster has failed. That is no trial's fault, and stops the whole run."""
