from dataclasses import fields
from decimal import Decimal

import pytest

from tiebreak.models.verdicts import VerdictRow


@pytest.fixture(scope="session")
def row():
    usual = dict.fromkeys(field.name for field in fields(VerdictRow)) | {
        "item": "1",
        "status": "decided",
        "mode": "live",
        "input_tokens": 10,
        "output_tokens": 5,
        "cost_usd": Decimal("0.000015"),
        "confirmed_issues": [],
        "dismissed_flags": [],
        "critics": [],
        "fields": {},
        "metadata": {},
    }
    return lambda **given: VerdictRow(**usual | given)
