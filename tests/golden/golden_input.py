"""The invented input of every set. Old sets were made from it, so it can only be added to."""

import json

START_MS = 1_700_000_000_000
CUSTOMERS = ["ada", "bo", "cy", "dee", "eli", "zoë"]
FRIENDS = ["ada", "dee", "zoë"]
# These order once, so their memos move to the archive.
RARE = ["finn", "gus", "hal", "ida", "jo", "kit"]
ERASED_FROM_THE_LAKE = "hal"


def event(key, value, time_ms):
    text = value if value is None else json.dumps(value, ensure_ascii=False)
    return {"key": key, "value": text, "timestamp": START_MS + time_ms}


def order(number, customer, time_ms, **more):
    friend = FRIENDS[number // 5 % len(FRIENDS)]
    return event(customer, {"id": number, "customer": customer, "friend": friend} | more, time_ms)


def batch(number):
    """Twelve orders and three notes, of which two are late by a batch."""
    at_ms = 100_000 * number
    events = [
        order(100 * number + i, CUSTOMERS[i * i % 7 % 6 if i > 5 else i], at_ms + 900 * i, tip=i)
        for i in range(12)
    ]
    for i in range(3):
        note = {"note": f"{number}.{i}"}
        events.append(event(CUSTOMERS[(number + 2 * i) % 6], note, at_ms + 2000 - 99_000 * (i > 0)))
    return events


FIRST = [order(number, name, 1000 * number) for number, name in enumerate(RARE)] + batch(1)
SECOND = [*batch(2), order(250, "gus", 215_000, last=True), event("finn", "forget", 216_000)]
SNAPSHOTTED = batch(3)
STAGED = [*batch(4), event("bo", None, 420_000), event("ida", "forget", 421_000)]
IN_TRANSIT = batch(5)
# It adds to old windows, sessions, joins and an archived memo, and then closes every window.
RESUMED = [
    *batch(6),
    *(order(700 + i, name, 104_000 + 50_000 * i) for i, name in enumerate([*CUSTOMERS, "jo"])),
    order(7, "gus", 7000),
    *(event(name, {"note": "closing"}, 30 * 86_400_000) for name in CUSTOMERS),
    *(order(900 + i, name, 30 * 86_400_000) for i, name in enumerate(CUSTOMERS)),
]
EVERY_EVENT = FIRST + SECOND + SNAPSHOTTED + STAGED + IN_TRANSIT + RESUMED
TALLIES = [event(f"key-{number % 7}", 1, number) for number in range(30)]


def orders(events):
    values = (json.loads(each["value"]) for each in events if each["value"])
    return [value for value in values if isinstance(value, dict) and "id" in value]
