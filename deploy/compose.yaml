# Three nodes of the starter project and one broker, for trying a cluster on one machine.
# It needs the image page-views:1, and a file called `tokens` beside this one.
name: page-views

x-node: &node
  image: page-views:1
  pull_policy: never
  restart: unless-stopped
  # Longer than handover.timeout.ms.
  stop_grace_period: 40s
  mem_limit: 1g
  secrets: [tokens]
  depends_on:
    topics:
      condition: service_completed_successfully

x-settings: &settings
  LEAT_BOOTSTRAP_SERVERS: kafka:9092
  LEAT_HTTP_TOKENS_FILE: /run/secrets/tokens
  # The host cannot follow a redirect to another node's name.
  LEAT_HTTP_PROXY_LOOKUPS: "true"

services:
  kafka:
    # A crash of 4.3.0 to 4.4.0 can leave a transaction open for ever: see docs/recovery.md.
    image: apache/kafka:4.2.2
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 10s
      timeout: 30s
      retries: 12

  topics:
    image: apache/kafka:4.2.2
    depends_on:
      kafka:
        condition: service_healthy
    command:
      - sh
      - -ec
      - |
        for topic in visits view-counts; do
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 \
            --create --if-not-exists --partitions 6 --topic "$$topic"
        done

  node-a:
    <<: *node
    environment: {<<: *settings, LEAT_RACK: a, LEAT_HTTP_ADVERTISE: "node-a:7070"}
    ports: ["127.0.0.1:7070:7070"]
    volumes: ["node-a:/var/lib/leat"]

  node-b:
    <<: *node
    environment: {<<: *settings, LEAT_RACK: b, LEAT_HTTP_ADVERTISE: "node-b:7070"}
    ports: ["127.0.0.1:7071:7070"]
    volumes: ["node-b:/var/lib/leat"]

  node-c:
    <<: *node
    environment: {<<: *settings, LEAT_RACK: c, LEAT_HTTP_ADVERTISE: "node-c:7070"}
    ports: ["127.0.0.1:7072:7070"]
    volumes: ["node-c:/var/lib/leat"]

secrets:
  tokens:
    file: ./tokens

volumes:
  kafka:
  node-a:
  node-b:
  node-c:
