"""Converts between Python's values and the library's JSON, led by the annotations of the generated code.

The annotations say which keys are the library's, and so change their case, and which are the user's, as in `env`.
"""

from __future__ import annotations

import base64
import dataclasses
import io
import math
import numbers
import os
import re
import socket
import sys
import threading
import types
import typing
import weakref
from collections import abc
from datetime import datetime, timedelta, timezone
from functools import cache
from typing import Any

from . import _streams
from ._basic_types import Readable, T, Writable
from ._call import Call
from ._errors import SortieError
from ._handles import Handle, Link, Origin

LARGEST_EXACT_INTEGER = 2**53 - 1
_CONTAINERS = (list, dict, abc.Sequence, abc.Mapping)


@cache
def camel_case(name: str) -> str:
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), name.removesuffix("_"))


@cache
def annotations_of(owner: Any) -> dict[str, Any]:
    names = vars(sys.modules[owner.__module__])
    return typing.get_type_hints(owner, names, names)


@cache
def _fields_by_key(owner: Any) -> dict[str, tuple[str, Any]]:
    """Each field's name and annotation, by its key in JSON."""
    return {camel_case(name): (name, annotation) for name, annotation in annotations_of(owner).items()}


@cache
def _alternatives(annotation: Any) -> dict[Any, Any]:
    """The members of a union, each by its bare class: `list` for `list[str]`."""
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    members = typing.get_args(annotation) if is_union else (annotation,)
    kinds: dict[Any, Any] = {}
    for member in members:
        kind = typing.get_origin(member) or member
        if kind in kinds and kind in _CONTAINERS:
            # `list[A] | list[B]` is read as `list[A | B]`.
            *key, item = typing.get_args(member)
            member = kind[(*key, _item_type(kinds[kind]) | item)]
        kinds[kind] = member
    return kinds


def _item_type(container: Any) -> Any:
    return typing.get_args(container)[-1] if container else Any


class Encoder:
    """Converts arguments. The library checks a job itself, and says more about a mistake than a type could."""

    def __init__(self, call: Call, decoder: Decoder) -> None:
        self._call = call
        self._decoder = decoder

    def encode(self, value: Any, annotation: Any, name: str, *, check: bool = True) -> Any:
        """`name` is the argument's, for errors."""
        kinds = _alternatives(annotation)
        encoded = self._encode_live(value, kinds) or self._encode_data(value, kinds, name, check)
        if check and Any not in kinds and not _fits(encoded, kinds):
            raise SortieError("usage", f"`{name}` takes {_describe(kinds)}, not {_describe_value(value)}.")
        return encoded

    def _encode_live(self, value: Any, kinds: dict[Any, Any]) -> Any:
        if {Readable, bytes} <= kinds.keys() and isinstance(value, str | bytes) and len(value) > _streams.CHUNK_BYTES:
            # One message cannot hold any amount.
            value = io.BytesIO(value.encode() if isinstance(value, str) else value)
        if Readable in kinds and hasattr(value, "read"):
            return self._call.callback("readable", _streams.reader(value))
        if Writable in kinds and hasattr(value, "write"):
            return self._call.callback("writable", _streams.writer(value))
        if threading.Event in kinds and hasattr(value, "is_set"):
            return self._call.signal(value)
        if bytes in kinds and isinstance(value, bytes | bytearray | memoryview):
            return {"$sortie": "bytes", "base64": base64.b64encode(value).decode()}
        if abc.Callable in kinds and callable(value):
            return self._encode_function(value, *typing.get_args(kinds[abc.Callable]))
        if isinstance(value, Handle) and any(kind in kinds for kind in type(value).__mro__):
            return {"$sortie": "handle", "id": value._live_link().id}
        return None

    def _encode_function(self, function: Any, parameters: list[Any], result: Any) -> Any:
        def call_back(*args: Any) -> Any:
            answer = function(*map(self._decoder.decode, args, parameters))
            if result is object:
                return None
            key = next(self._call.child.ids)
            self._call.kept[key] = answer
            return key

        return self._call.callback("listener" if result is object else "function", call_back)

    def _encode_data(self, value: Any, kinds: dict[Any, Any], name: str, check: bool) -> Any:
        if hasattr(value, "tolist"):
            value = value.tolist()  # From NumPy, pandas or PyTorch.
        if value is None or isinstance(value, bool | str):
            return value
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if isinstance(value, timedelta):
            return _duration(value.total_seconds(), name)
        if isinstance(value, numbers.Real):
            return _encode_number(value, kinds, name, check)
        if isinstance(value, Handle) and "id" in vars(value):
            return vars(value)["id"]  # A run stands for its id, as in `after=run`.
        if dataclasses.is_dataclass(value):
            value = vars(value)
        if isinstance(value, abc.Mapping):
            return self._encode_mapping(value, kinds, name)
        if isinstance(value, abc.Iterable) and not isinstance(value, bytes | bytearray):
            item_type = _item_type(kinds.get(abc.Sequence))
            return [self.encode(item, item_type, f"{name}[{index}]", check=check) for index, item in enumerate(value)]
        hint = "Pass text, numbers, paths, lists and dicts."
        raise SortieError("usage", f"`{name}` cannot be {_describe_value(value)}.", hint)

    def _encode_mapping(self, value: abc.Mapping[Any, Any], kinds: dict[Any, Any], name: str) -> dict[str, Any]:
        fields = _typed_dict_fields(kinds, [camel_case(str(key)) for key in value])
        if fields is None:
            item_type = _item_type(kinds.get(abc.Mapping))
            return {str(key): self.encode(item, item_type, f"{name}.{key}", check=False) for key, item in value.items()}
        encoded = {}
        for key, item in value.items():
            if item is not None:
                json_key = camel_case(str(key))
                _, annotation = fields.get(json_key, (key, Any))
                encoded[json_key] = self.encode(item, annotation, f"{name}.{key}".lstrip("."), check=False)
        return encoded


def _typed_dict_fields(kinds: dict[Any, Any], keys: abc.Iterable[str]) -> dict[str, tuple[str, Any]] | None:
    """The fields of the typed dicts among the kinds. None if the value is a mapping with the user's own keys."""
    dicts = [kind for kind in kinds if typing.is_typeddict(kind)]
    fields = {key: field for each in dicts for key, field in _fields_by_key(each).items()}
    may_be_users = abc.Mapping in kinds or dict in kinds
    return None if not dicts or (may_be_users and not set(keys) <= fields.keys()) else fields


def _encode_number(value: Any, kinds: dict[Any, Any], name: str, check: bool) -> Any:
    if timedelta in kinds:
        return _duration(float(value), name)
    is_whole = isinstance(value, numbers.Integral)
    number = int(value) if is_whole else float(value)
    # JavaScript would round a long seed, and would write 1.0 as 1.
    is_exact = abs(number) <= LARGEST_EXACT_INTEGER and (is_whole or bool not in kinds)
    is_text = str in kinds and not {int, float} & kinds.keys()
    return repr(number) if not is_exact or (check and is_text) else number


def _duration(seconds: float, name: str) -> str:
    if not 0 <= seconds < math.inf:
        raise SortieError("usage", f"`{name}` cannot be {seconds:g} seconds.")
    return f"{seconds:.3f}".rstrip("0").removesuffix(".") + "s"


def _fits(encoded: Any, kinds: dict[Any, Any]) -> bool:
    if isinstance(encoded, dict):
        return "$sortie" in encoded or abc.Mapping in kinds or any(map(typing.is_typeddict, kinds))
    if isinstance(encoded, list):
        return abc.Sequence in kinds
    if isinstance(encoded, str):
        # The library names the choices if the text is none of them.
        return str in kinds or typing.Literal in kinds
    return type(encoded) in kinds or (type(encoded) is int and float in kinds)


_WORDS: dict[Any, str] = {
    str: "text",
    typing.Literal: "text",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    bytes: "bytes",
    abc.Sequence: "a list",
    abc.Mapping: "a dict",
    abc.Callable: "a function",
    threading.Event: "a threading.Event",
    Readable: "a file that is open for reading",
    Writable: "a file that is open for writing",
}


def _describe(kinds: dict[Any, Any]) -> str:
    words = ["a dict" if typing.is_typeddict(kind) else _WORDS.get(kind) for kind in kinds]
    return " or ".join(dict.fromkeys(filter(None, words)))


def _describe_value(value: Any) -> str:
    """Only its type, since it may be a secret."""
    return "None" if value is None else f"a value of type {type(value).__name__}"


class Decoder:
    """Converts results. New handles keep the link of the handle that made them alive."""

    def __init__(self, call: Call, parent: Link | None, origin: Origin) -> None:
        self._call = call
        self._parent = parent
        self._origin = origin

    def decode(self, value: Any, annotation: Any) -> Any:
        if value is None or annotation is str or annotation is int:
            return value
        kinds = _alternatives(annotation)
        if isinstance(value, list):
            item_type = _item_type(kinds.get(list) or kinds.get(abc.Sequence))
            return [self.decode(item, item_type) for item in value]
        if isinstance(value, dict):
            return self._decode_object(value, kinds)
        if annotation is bytes:
            return base64.b64decode(value)
        if annotation is T:
            return self._call.kept[value]
        if datetime in kinds:
            return datetime.fromtimestamp(value / 1000, timezone.utc)
        return self._connect(value) if annotation is socket.socket else value

    def _decode_object(self, value: dict[str, Any], kinds: dict[Any, Any]) -> Any:
        classes: list[Any] = [kind for kind in kinds if isinstance(kind, type)]
        if handles := [kind for kind in classes if issubclass(kind, Handle)]:
            handle: Any = handles[0]
            attributes = {name: value["fields"].get(key) for key, (name, _) in _fields_by_key(handle).items()}
            return handle(Link(self._call.child, value["handle"], self._parent), attributes, self._origin)
        records: list[Any] = [kind for kind in classes if dataclasses.is_dataclass(kind)]
        if records:
            record = max(records, key=lambda each: len(_fields_by_key(each).keys() & value.keys()))
            fields = _fields_by_key(record)
            return record(**{name: self.decode(value.get(key), kind) for key, (name, kind) in fields.items()})
        known = _typed_dict_fields(kinds, value)
        if known is None:
            item_type = _item_type(kinds.get(dict) or kinds.get(abc.Mapping))
            return {key: self.decode(item, item_type) for key, item in value.items()}
        named = [(*known.get(key, (key, Any)), item) for key, item in value.items()]
        return {name: self.decode(item, kind) for name, kind, item in named}

    def _connect(self, path: str) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(path)
        # The session must last as long as the socket.
        weakref.finalize(connection, lambda link: None, self._parent)
        return connection
