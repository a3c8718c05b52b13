"""Users' names as MLflow keys and file names."""

import re
from hashlib import sha256

_LONGEST = 80


def safe_key(text: str) -> str:
    """The text itself if it is plain. Otherwise its plain part and a checksum, so that two names stay apart.

    >>> safe_key("north"), safe_key("St Mary's (North), ICU")
    ('north', 'St_Mary_s_North_ICU-6c12a5ab')
    """
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", text).strip("_")[:_LONGEST]
    return text if text and plain == text else f"{plain}-{sha256(text.encode()).hexdigest()[:8]}"
