"""The options of every command that reads a log."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter


@Parameter(name="*", group="Reading the log")
@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a log. Needed only where the file is ambiguous."""

    user_col: str | None = None
    """The user column: a header name or a position from 1."""
    item_col: str | None = None
    """The item column."""
    rating_col: str | None = None
    """The rating or play count column, or 'none'."""
    time_col: str | None = None
    """The time column, or 'none'."""
    scale: Annotated[tuple[float, float] | None, Parameter(negative=())] = None
    """The lowest and the highest possible rating."""
    like_above: float | None = None
    """Ratings above this are likes."""
    event_col: str | None = None
    """The column that names each row's event, or 'none'."""
    like_events: str | None = None
    """The events that are likes, such as 'cart,purchase'."""
    time_format: str | None = None
    """How times are written: s, ms, us, ns, excel, day-first, month-first or a strptime pattern."""
    encoding: str | None = None
    """The encoding of a text file that has no byte order mark and isn't UTF-8 or Windows-1252."""
    layout: Literal["table", "adjacency"] | None = None
    """Whether each line is one interaction, or a user and all their items."""

    def keywords(self) -> dict[str, Any]:
        """The options that were given, as keywords for `read_log`."""
        return {name: value for name, value in asdict(self).items() if value is not None}
