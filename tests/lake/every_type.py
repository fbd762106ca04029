"""A schema with a column of every type, and rows of it."""

from datetime import UTC, date, datetime
from decimal import Decimal

from tables import record

EVERY_TYPE = record(
    id="long",
    flag="boolean?",
    small="int",
    real="float",
    wide="double?",
    raw="bytes?",
    price={"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 3},
    day={"type": "int", "logicalType": "date"},
    time={"type": "long", "logicalType": "timestamp-micros"},
    tags={"type": "array", "items": "string"},
    counts=["null", {"type": "map", "values": "long"}],
    place=["null", record("place", street="string", floor="int?")],
)


def typed_row(number, small):
    odd = number % 2
    return {
        "id": number,
        "flag": None if odd else True,
        "small": small,
        "real": 1.5,
        "wide": None if odd else -2.25e100,
        "raw": None,
        "price": Decimal("-123456789.012") if odd else Decimal("0.500"),
        "day": date(2010, 12, 1 + number),
        "time": datetime(2010 + odd, 12, 1, 8, 26, number, 250001, UTC),
        "tags": ["a", ""] * odd,
        "counts": {"x": number} if odd else None,
        "place": None if odd else {"street": "Rue é", "floor": None},
    }
