"""The types of the judge's measures, which say how more of one may move the belief that a text is the item."""

from typing import Annotated, Any

# A measure is one number, or while it is being taken, one for each of many pairs.
For = Annotated[Any, 1]
Against = Annotated[Any, -1]
Either = Annotated[Any, 0]
