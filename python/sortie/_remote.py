"""Gives the generated functions their bodies. Each signature says how its call is sent.

Positional arguments stay positional, and keyword-only ones become the library's options. `**keys` join the last
positional argument, such as the job.
"""

from __future__ import annotations

import functools
import inspect
import logging
import os
import typing
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from ._call import Call
from ._child import Message, closed_error, join_child
from ._convert import Decoder, Encoder, annotations_of, camel_case
from ._errors import SortieError
from ._handles import Handle, Link, Origin

Function = TypeVar("Function", bound=Callable[..., Any])


def remote(declared: Function) -> Function:
    @functools.wraps(declared)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            arguments = _signature(declared).bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{declared.__qualname__}(): {error}") from None
        origin = Origin(arguments.pop("self", None), declared.__name__, arguments)
        if origin.owner is None:
            return _open(declared, origin)
        if origin.method == "close":
            return dispose(origin.owner, "close")
        if typing.get_origin(annotations_of(declared)["return"]) is Iterator:
            return _iterate(declared, origin.owner, origin)
        return _call_method(declared, origin.owner, origin)

    return cast(Function, call)


def remote_property(declared: Function) -> Function:
    """For a property that has to be read each time. `wait_closed` waits for the promise `closed`."""

    @functools.wraps(declared)
    def get(handle: Handle) -> Any:
        link = handle._live_link()
        if link.is_closed:
            return _after_close(handle, declared.__name__)
        call = Call(link.child)
        name = camel_case(declared.__name__.removeprefix("wait_"))
        value = call.request("get", {"target": link.id, "name": name})
        decoder = Decoder(call, link, Origin(handle, declared.__name__, {}))
        result = decoder.decode(value, annotations_of(declared)["return"])
        handle._note_result(result)
        return result

    return cast(Function, get)


def _after_close(handle: Handle, name: str) -> Any:
    if name.startswith("wait_"):
        return None
    if (value := handle._last_known(name)) is None:
        raise closed_error()
    return value


def dispose(handle: Handle, method: str = "asyncDispose") -> None:
    """What another process opened is that process's to close, as when a forked one leaves a `with` block."""
    link = handle._link
    if link is None or link.is_inherited or (handle._is_reopened and link.parent):
        return
    try:
        if link.is_closed:
            raise closed_error()
        Call(link.child).request("call", {"target": link.id, "method": method, "args": []})
    except SortieError as error:
        # A connection or a tunnel ends with the child. An allocation does not, and its nodes are still held.
        if error.code != "closed" or hasattr(handle, "down"):
            raise
    finally:
        if link.parent is None:
            link.release()
    if link.parent is None:
        link.child.wait_if_unused()


def _open(declared: Callable[..., Any], origin: Origin) -> Any:
    """Calls a function of the library itself, such as `connect`. What it returns holds a connection."""
    defaults = {"interactive": _can_prompt(), "on_note": logging.getLogger("sortie").warning}
    for name in defaults.keys() & _signature(declared).parameters.keys():
        if origin.arguments.get(name) is None:
            origin.arguments[name] = defaults[name]
    child = join_child()
    call = Call(child)
    result = None
    try:
        decoder = Decoder(call, None, origin)
        result = decoder.decode(_send(call, decoder, declared, None, origin), annotations_of(declared)["return"])
        return result
    finally:
        is_connection = isinstance(result, Handle)
        call.end(keep_callbacks=is_connection)
        if not is_connection:
            child.leave()


def _call_method(declared: Callable[..., Any], handle: Handle, origin: Origin) -> Any:
    link = _usable_link(handle)
    call = Call(link.child)
    decoder = Decoder(call, link, origin)
    try:
        result = decoder.decode(_send(call, decoder, declared, link, origin), annotations_of(declared)["return"])
    finally:
        call.end()
    handle._note_result(result)
    return result


def _iterate(declared: Callable[..., Any], handle: Handle, origin: Origin) -> Iterator[Any]:
    """Asks for each item when it is wanted, so a slow reader slows the sender down."""
    link = _usable_link(handle)
    call = Call(link.child)
    decoder = Decoder(call, link, origin)
    (item_type,) = typing.get_args(annotations_of(declared)["return"])
    iterator = None
    try:
        iterator = Link(link.child, _send(call, decoder, declared, link, origin), link)
        while not iterator.is_inherited:
            step = call.request("call", {"target": iterator.id, "method": "next", "args": []})
            if step.get("done"):
                return
            item = decoder.decode(step["value"], item_type)
            handle._note_result(item)
            yield item
        raise SortieError("usage", "This iterator belongs to another process.", f"Call {origin.method}() again.")
    finally:
        call.end()
        if iterator:
            iterator.release()


def _usable_link(handle: Handle) -> Link:
    link = handle._live_link()
    if link.is_closed:
        raise closed_error()
    return link


def _send(call: Call, decoder: Decoder, declared: Callable[..., Any], link: Link | None, origin: Origin) -> Any:
    encoder = Encoder(call, decoder)
    annotations = annotations_of(declared)
    positional: list[Any] = []
    options: Message = {}
    for name, parameter in _signature(declared).parameters.items():
        value = origin.arguments.get(name)
        if name == "self" or (parameter.kind is parameter.KEYWORD_ONLY and value is None):
            continue
        if parameter.kind is parameter.VAR_KEYWORD:
            positional[-1] = {**(positional[-1] or {}), **encoder.encode(value or {}, annotations[name], "")}
        elif parameter.kind is parameter.KEYWORD_ONLY:
            options[camel_case(name)] = encoder.encode(value, annotations[name], name)
        else:
            positional.append(encoder.encode(value, annotations[name], name))
    options["signal"] = call.own_signal(origin.arguments.get("signal"))
    args = [{"$sortie": "undefined"} if value is None else value for value in positional]
    return call.request(
        "call", {"target": link and link.id, "method": camel_case(origin.method), "args": [*args, options]}
    )


_signature = functools.cache(inspect.signature)


def _can_prompt() -> bool:
    """Whether this process has a terminal, and is in its foreground. A notebook's kernel has none."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
