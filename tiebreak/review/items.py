"""One thing to review: a question to answer, or an output to audit."""

from dataclasses import dataclass, field
from typing import Any, Literal

ItemKind = Literal["question", "output"]


@dataclass(slots=True)
class Item:
    id: str
    question: str | None = None
    output: str | None = None
    prompt: str | None = None
    context: str | None = None
    # The gold answer and the user's other columns. Neither reaches a model.
    reference: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    # Why the row could not be read. Such an item fails without a call.
    problem: str | None = None

    @property
    def size(self) -> int:
        """The bytes of text that a model reads, which track its tokens in any script."""
        texts = (self.question, self.output, self.prompt, self.context)
        return sum([len(text.encode()) for text in texts if text])
