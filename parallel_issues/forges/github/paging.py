"""Reading PyGithub's paged lists with one request a page, and none for an item."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from github import GithubException
from github.GithubObject import CompletableGithubObject, GithubObject

T = TypeVar("T", bound=GithubObject)


def as_listed(items: Iterable[T]) -> Iterator[T]:
    """A field that the list left out reads as None. PyGithub would otherwise fetch the item to look for it."""
    for item in items:
        if isinstance(item, CompletableGithubObject):
            fields = super(CompletableGithubObject, item).raw_data
            yield type(item)(item.requester, {}, fields, completed=True)
        else:
            yield item


def if_readable(items: Iterable[T]) -> list[T] | None:
    """None where the server lacks the list or the token may not read it."""
    try:
        return list(as_listed(items))
    except GithubException:
        return None
