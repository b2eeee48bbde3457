"""Tell a model stuck in a loop from a text that really repeats."""

import re

LONGEST_UNIT = 400
PROSE_REPEATS = 6
DATA_REPEATS = 100

_DATA_MARK = re.compile(r"[\d|\t]")


def ends_in_loop(text: str) -> bool:
    """A repeated phrase is soon a loop; figures, table rows and single words repeat honestly."""
    for period in range(1, min(LONGEST_UNIT, len(text) // PROSE_REPEATS) + 1):
        unit = text[-period:]
        if text.endswith(unit * PROSE_REPEATS):
            # The shortest period decides: three equal cells in a row don't make a phrase.
            is_prose = len(re.findall(r"[^\W\d]+", unit * 2)) >= 6 and not _DATA_MARK.search(unit)
            return is_prose or text.endswith(unit * DATA_REPEATS)
    return False
