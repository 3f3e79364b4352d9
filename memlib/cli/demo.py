"""What `memlib demo` does: the daily loop on a small invented library, with real files and a real pass."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from memlib.commands.file import Receipt
from memlib.errors import BadInput
from memlib.library import Library
from memlib.passes.result import PassResult
from memlib.view.questions import Question

_SEED = """\
# Identity
- [stated] Keeps an allotment and cycles to work.

# Operating Doctrine
- [stated] "Give me the short answer first."
"""


@dataclass(frozen=True)
class Demo:
    """Where the demo built its library, and what each step gave."""

    location: str
    filed: Sequence[Receipt]
    result: PassResult
    context: str
    questions: Sequence[Question]


def run_demo(folder: Path | None) -> Demo:
    """Build a library, file three notes, absorb them, and read the context and the open questions.

    The folder must hold no library yet, and by default is a temporary one. The library is not registered.
    """
    folder = folder or Path(tempfile.mkdtemp(prefix="memlib-demo-"))
    if (folder / "Memory").exists() or any(folder.glob("0[012]-*.md")):
        raise BadInput(
            f"{folder} holds a library, and the demo files invented notes. Nothing was written. Name a new folder."
        )
    built = Library.init(folder.absolute(), name="demo", owner="an invented gardener", seed=_SEED, register=False)
    library = Library.open(built.location)
    filed = [
        library.file(
            "garden",
            title="Raised beds agreed",
            long=['[stated] "no pesticides, ever"', "[stated] bed_height: 30 cm"],
            short=[
                "Timber order: placed.",
                "Open: measure the north plot.",
                "Open: choose cedar or larch for the edging.",
            ],
        ),
        library.file("bicycle", long=["The rear wheel takes 292 mm spokes."], short=["Service: booked for Friday."]),
        library.file(
            "garden",
            title="Timber arrived",
            long=["[corrected] bed_height: 45 cm"],
            short=["Timber order: delivered, one plank split."],
            drop=["North plot measured: 4 m by 6 m."],
        ),
    ]
    result = library.absorb()
    return Demo(built.location, filed, result, library.context(directory=False).text, library.review().questions)
