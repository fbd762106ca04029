"""A broker with an authorizer, TLS, SCRAM and OAuth, and the administrator who grants a plan."""

import base64
import json
import time

import trustme
from brokers import PROMPT_RETENTION, Kafka, free_port
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    NewTopic,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from cryptography.hazmat.primitives import serialization
from nodes import run_program, set_flags
from topics import results, succeeds
from waiting import PATIENCE_S, wait_until

PASSWORD = "hunter2-5be0c1d2"
SECURITY = "org.apache.kafka.common.security"


def write_identity(issued, path):
    """Java reads only PKCS 8."""
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    formats = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    path.write_bytes(
        key.private_bytes(*formats, serialization.NoEncryption())
        + issued.cert_chain_pems[0].bytes()
    )
    return path


class LockedKafka(Kafka):
    """`bootstrap` is the administrator's: plain, and allowed everything. Users come by `sasl`, or
    by `mutual` with a certificate. A session ends when its token does."""

    def __init__(self, folder):
        super().__init__(folder / "broker")
        port = free_port(4)
        self.ports = [port]
        self.bootstrap, self.sasl, self.mutual, controller = (
            f"127.0.0.1:{port + number}" for number in range(4)
        )
        self.authority = trustme.CA()
        self.roots = folder / "ca.pem"
        self.authority.cert_pem.write_to_path(self.roots)
        identity = write_identity(self.authority.issue_cert("127.0.0.1"), folder / "broker.pem")
        listeners = f"PLAINTEXT://{self.bootstrap},SASL_SSL://{self.sasl},SSL://{self.mutual}"
        self.settings = PROMPT_RETENTION | {
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "controller.quorum.voters": f"0@{controller}",
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT"
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": identity,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.roots,
            "ssl.client.auth": "required",
            "ssl.principal.mapping.rules": "RULE:^.*CN=([^,]*).*$/$1/",
            "sasl.enabled.mechanisms": "SCRAM-SHA-512,OAUTHBEARER",
            "connections.max.reauth.ms": 3600000,
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
                f"{SECURITY}.scram.ScramLoginModule required;"
            ),
            "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": (
                f"{SECURITY}.oauthbearer.OAuthBearerLoginModule required "
                'unsecuredLoginStringClaim_sub="broker";'
            ),
        }

    def _sasl(self, mechanism):
        return {
            "bootstrap.servers": self.sasl,
            "kafka.security.protocol": "SASL_SSL",
            "kafka.ssl.ca.location": self.roots,
            "kafka.sasl.mechanism": mechanism,
        }

    def oauth(self):
        return self._sasl("OAUTHBEARER")

    def scram(self, topics, user):
        """Makes the user, and returns its settings."""
        kind = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        new = UserScramCredentialUpsertion(user, kind, PASSWORD.encode())
        results(topics.admin.alter_user_scram_credentials([new]))
        succeeds(lambda: results(topics.admin.describe_user_scram_credentials([user])))
        login = {"kafka.sasl.username": user, "kafka.sasl.password": PASSWORD}
        return self._sasl("SCRAM-SHA-512") | login

    def certificate(self, user, path):
        write_identity(self.authority.issue_cert("127.0.0.1", common_name=user), path)
        return {
            "bootstrap.servers": self.mutual,
            "kafka.security.protocol": "SSL",
            "kafka.ssl.ca.location": self.roots,
            "kafka.ssl.certificate.location": path,
            "kafka.ssl.key.location": path,
        }


def unsigned_token(user, life_s=3600, algorithm="none", **claims):
    now = int(time.time())
    parts = {"alg": algorithm}, {"sub": user, "iat": now - 60, "exp": now + life_s} | claims
    texts = (base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in parts)
    return b".".join(texts).decode() + "."


def _fields(acl, user):
    operation = acl["operation"].replace("Configs", "_Configs")
    words = acl["resource"].replace("-", "_"), acl["pattern"], operation
    resource, pattern, operation = (word.upper() for word in words)
    return resource, acl["name"], pattern, f"User:{user}", "*", operation, "ALLOW"


class Tenant:
    """An application, as the Kafka user of the same name."""

    def __init__(self, app, login):
        self.app = app
        self.topics = app.topics
        app.settings |= login

    def command(self, *words, status=0, settings=None, program=None):
        flags = set_flags(self.app.settings | (settings or {}))
        return run_program(
            program or self.app.program,
            *words,
            *flags,
            status=status,
            environment=self.app.environment,
        )

    def plan(self, partitions):
        return json.loads(self.command("plan", "--json", "--partitions", partitions).stdout)

    def findings(self, status=0, settings=None):
        lines = self.command("check", "--json", status=status, settings=settings).stdout
        return [json.loads(line) for line in lines.splitlines()]

    def provide(self, party):
        """Does what a plan says for the nodes, or for some commands."""
        new = [
            NewTopic(topic["name"], topic["partitions"], config=topic["settings"])
            for topic in party["topics"]
            if not self.topics.partitions(topic["name"])
        ]
        if new:
            succeeds(lambda: results(self.topics.admin.create_topics(new)))
        wait_until(lambda: self.topics.names() >= {topic.topic for topic in new}, "the topics")
        self.grant(*party["acls"])

    def _has(self, acl):
        wanted = AclBindingFilter(*_fields(acl, self.app.id))
        return bool(self.topics.admin.describe_acls(wanted).result(PATIENCE_S))

    def grant(self, *acls):
        new = [AclBinding(*_fields(acl, self.app.id)) for acl in acls]
        results(self.topics.admin.create_acls(new))
        wait_until(lambda: all(map(self._has, acls)), "the ACLs")

    def revoke(self, *acls):
        old = [AclBindingFilter(*_fields(acl, self.app.id)) for acl in acls]
        results(self.topics.admin.delete_acls(old))
        wait_until(lambda: not any(map(self._has, acls)), "the ACLs to go")
