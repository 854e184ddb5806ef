"""What explaining or comparing a kernel gives."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, repr=False)
class Explanation:
    """Where a kernel's simulated time goes, and what would save some. It prints as `codelet explain` does."""

    text: str
    details: dict[str, Any]
    """The kernel's object in `codelet explain --json`."""

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False)
class Comparison:
    """What a comparison found. It prints as `codelet compare` does, and a notebook shows its page."""

    cases: int
    differences: list[str]
    """A line for each: the case, the engine or original at fault, the element and its values."""
    ratio: float | None
    """Our simulated time over the original's, as the geometric mean of the cases that agree."""
    text: str
    html: str
    """The page that `codelet compare --html` writes."""

    @property
    def agrees(self) -> bool:
        return not self.differences

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html[self.html.index("<div") : self.html.rindex("</html>")]
