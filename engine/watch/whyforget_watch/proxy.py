"""Wrapping another library's object, without changing it."""

from collections.abc import Callable, Coroutine, Generator
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import signature
from types import FunctionType, MethodType
from typing import Any, Self, TypeVar, cast

from whyforget_watch.log import SearchLog

T = TypeVar("T")
# Yields each call to the store and is sent its result, so that one routine serves sync and async.
Steps = Generator[Any, Any, T]


def run(steps: Steps[T]) -> T:
    result = None
    while True:
        try:
            result = steps.send(result)
        except StopIteration as finished:
            return cast(T, finished.value)


def blocking(steps: Callable[..., Steps[T]]) -> Callable[..., T]:
    """The method of a sync store that runs these steps."""
    return _named_as(steps, lambda *arguments, **options: run(steps(*arguments, **options)))


def awaiting(steps: Callable[..., Steps[T]]) -> Callable[..., Coroutine[Any, Any, T]]:
    """The method of an async store that runs these steps."""

    async def method(*arguments: Any, **options: Any) -> T:
        running, result = steps(*arguments, **options), None
        while True:
            try:
                call = running.send(result)
            except StopIteration as finished:
                return cast(T, finished.value)
            result = await call

    return _named_as(steps, method)


def _named_as(steps: Callable[..., Any], method: Callable[..., T]) -> Callable[..., T]:
    """An agent's framework makes a tool of a method by its name and signature."""
    method.__name__, method.__annotations__ = steps.__name__[1:], steps.__annotations__ | {"return": Any}
    vars(method)["__signature__"] = signature(steps).replace(return_annotation=Any)
    return method


class Proxy:
    __wrapped__: Any

    def __init__(self, original: Any, **own: Any) -> None:
        vars(self).update(own, __wrapped__=original)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.__wrapped__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.__wrapped__, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self.__wrapped__, name)


class Altered(Proxy):
    """The wrapped object with some attributes replaced, for running its own methods on.

    Other threads see no change. A copy would not do: collecting one stops a store's background tasks.
    """

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.__wrapped__, name)
        if isinstance(value, MethodType) and value.__self__ is self.__wrapped__:
            return MethodType(value.__func__, self) if isinstance(value.__func__, FunctionType) else value
        return value


@dataclass(frozen=True)
class Settings:
    log: SearchLog
    scope_key: str | None
    fallback: float | None
    hides_in_listings: bool = False


class Watched(Proxy):
    _watching: Settings

    def __init__(self, original: Any, settings: Settings) -> None:
        super().__init__(original, _watching=settings)

    @cached_property
    def visible(self) -> Self:
        """The same store, whose listings leave hidden memories out too."""
        return type(self)(self.__wrapped__, replace(self._watching, hides_in_listings=True))

    def __repr__(self) -> str:
        return f"watch({self.__wrapped__!r})" + ".visible" * self._watching.hides_in_listings

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return type(self), (self.__wrapped__, self._watching)

    def __enter__(self) -> Self:
        self.__wrapped__.__enter__()
        return self

    def __exit__(self, *error: object) -> Any:
        return self.__wrapped__.__exit__(*error)

    async def __aenter__(self) -> Self:
        await self.__wrapped__.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> Any:
        return await self.__wrapped__.__aexit__(*error)


def once(embed: Callable[..., Any]) -> Callable[..., Any]:
    """Remembers vectors for the length of one search, which may take several queries."""
    known: dict[str, Any] = {}

    def remembering(*arguments: Any, **options: Any) -> Any:
        key = repr((arguments, options))
        if key not in known:
            known[key] = embed(*arguments, **options)
        return known[key]

    return remembering
