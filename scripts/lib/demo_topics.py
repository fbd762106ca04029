"""Looks after a Kafka that scripts/demo has borrowed: what was there before, and what it added."""

import argparse
import contextlib
import os
import sys

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

FIXED_TOPICS = ("sales", "profiles")
PREFIX = "LEAT_KAFKA_"
TIMEOUT_S = 15


def connect(bootstrap: str) -> AdminClient:
    config: dict[str, str | int | float | bool] = {"bootstrap.servers": bootstrap, "log_level": 0}
    for name, value in os.environ.items():
        if name.startswith(PREFIX) and name != PREFIX + "JAVA_OPTIONS":
            config[name.removeprefix(PREFIX).lower().replace("_", ".").replace("..", "_")] = value
    return AdminClient(config)


def demo_topics(admin: AdminClient, application: str) -> list[str]:
    names = admin.list_topics(timeout=TIMEOUT_S).topics
    return sorted(name for name in names if name in FIXED_TOPICS or name.startswith(application))


def check(admin: AdminClient, bootstrap: str, application: str) -> None:
    if found := demo_topics(admin, application):
        sys.exit(
            f"demo: Kafka at {bootstrap} already has {' and '.join(map(repr, found))}, and the "
            "demo would add records there. Nothing was changed. To fix: run it without "
            "--bootstrap, or on a Kafka with no topic 'sales' or 'profiles'."
        )
    print(f"  Your Kafka at {bootstrap} has no 'sales' or 'profiles'. The demo makes them,")
    print(f"  and a group and topics named {application}*.")


def delete(admin: AdminClient, application: str) -> None:
    if made := demo_topics(admin, application):
        for future in admin.delete_topics(made).values():
            future.result()
        print(f"  Deleted the demo's {len(made)} topics from your Kafka.")
    # Its members were killed, and may not have timed out yet. Its offsets went with `sales`.
    with contextlib.suppress(KafkaException):
        admin.delete_consumer_groups([application])[application].result()
        return
    print(f"  Kafka will drop the group {application} by itself.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["check", "delete"])
    parser.add_argument("bootstrap")
    parser.add_argument("application")
    arguments = parser.parse_args()
    try:
        admin = connect(arguments.bootstrap)
        if arguments.action == "check":
            check(admin, arguments.bootstrap, arguments.application)
        else:
            delete(admin, arguments.application)
    except KafkaException as failure:
        error: KafkaError = failure.args[0]
        advice = {
            "check": "Check the address, and give any TLS or SASL settings as LEAT_KAFKA_*.",
            "delete": f"Left behind: 'sales', 'profiles' and '{arguments.application}*'.",
        }
        sys.exit(f"demo: Kafka at {arguments.bootstrap}: {error.str()}. {advice[arguments.action]}")


if __name__ == "__main__":
    main()
