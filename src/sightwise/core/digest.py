"""Identity from content."""

import hashlib
import json


def digest(*parts: object) -> str:
    """Hash JSON-like values. Key order counts, since it orders a schema's reply."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
