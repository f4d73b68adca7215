# Maskwire on one machine. docs/deploying.md shows how to make the three secrets and start it.
name: maskwire

x-maskwire: &maskwire
  build: {context: ../.., dockerfile: deploy/Dockerfile, target: cpu}
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["./maskwire.toml:/etc/maskwire/maskwire.toml:ro"]

x-settings: &settings
  MASKWIRE_CONFIG: /etc/maskwire/maskwire.toml
  MASKWIRE_SECRET: "${MASKWIRE_SECRET:?make one with openssl rand -hex 32, and keep it}"

services:
  kafka:
    image: apache/kafka:4.2.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: CONTROLLER://:9093,PLAINTEXT://:19092,HOST://:9092
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 2m

  # The workers make the other topics, but never the input.
  input-topic:
    image: apache/kafka:4.2.1
    depends_on:
      kafka: {condition: service_healthy}
    entrypoint: [/opt/kafka/bin/kafka-topics.sh]
    command: ["--bootstrap-server=kafka:19092", --create, --if-not-exists, --topic=sms, --partitions=12]

  # It publishes no port and names no instance, so that any number can run.
  worker:
    <<: *maskwire
    depends_on:
      input-topic: {condition: service_completed_successfully}
    command: [run, --create-topics, --http-port=9464]
    environment: *settings
    deploy: {replicas: 2}
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:9464/readyz')"]
      interval: 10s
      start_period: 2m

  review:
    <<: *maskwire
    depends_on:
      worker: {condition: service_healthy}
    command: [review, --host=0.0.0.0, --port=8080]
    environment:
      <<: *settings
      MASKWIRE_REVIEW_TOKEN: "${MASKWIRE_REVIEW_TOKEN:?make one with openssl rand -hex 32}"
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8080/healthz')"]
      interval: 10s
      start_period: 2m

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../helm/maskwire/files/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: "${GRAFANA_PASSWORD:?make one with openssl rand -hex 16}"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/maskwire.json
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/maskwire.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/maskwire.yml:ro
      - ../helm/maskwire/files/dashboard.json:/etc/grafana/dashboards/maskwire.json:ro

volumes:
  kafka:
  prometheus:
