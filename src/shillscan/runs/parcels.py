"""Pack tasks and their data for another machine. Parcels travel, and are never stored."""

import io
import pickle
import sys
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import cloudpickle

from shillscan.errors import InputError
from shillscan.runs.keys import is_ours


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        """Leave out what a log has cached, which is larger than the log."""
        if is_ours(thing) and hasattr(thing, "fingerprint") and is_dataclass(thing):
            values = {field.name: getattr(thing, field.name) for field in fields(thing)}
            kind: Any = type(thing)
            return partial(kind, **values), ()
        return super().reducer_override(thing)


def pack(thing: Any, own_modules: list[str]) -> bytes:
    """The code of `own_modules` goes along if it can. Otherwise the receiver must import them."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in own_modules if name not in registered]
    modules = list({m.__name__: m for m in modules if m.__name__ in own_modules}.values())
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        return _dump(thing)
    except InputError:
        pass
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return _dump(thing)


def _dump(thing: Any) -> bytes:
    stream = io.BytesIO()
    try:
        _Packer(stream, pickle.HIGHEST_PROTOCOL).dump(thing)
    except Exception as error:
        raise InputError(
            f"Your model or defence can't be sent to the cluster: {error}. Put it in a module that "
            "the workers can import and name it as module:callable, or leave out --cluster."
        ) from error
    return stream.getvalue()


def unpack(parcel: bytes) -> Any:
    try:
        return pickle.loads(parcel)
    except Exception as error:
        raise InputError(
            f"can't load your model or defence: {type(error).__name__}: {error}. "
            "Install its code on every worker, or leave out --cluster."
        ) from None
