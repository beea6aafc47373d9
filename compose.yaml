# Two replicas on one PostgreSQL. docs/operating.md says what to set first.
# The passwords go into URLs, so use only letters and digits in them.
services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_DB: stepgraph
      POSTGRES_USER: owner
      POSTGRES_PASSWORD: ${OWNER_PASSWORD:?}
    configs:
      - source: create-role
        target: /docker-entrypoint-initdb.d/create-role.sql
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      # While the image sets the database up, it answers only on its Unix socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, owner, --dbname, stepgraph]
      interval: 2s
      retries: 30
    restart: unless-stopped

  migrate:
    build: .
    command: [migrate, --grant, replica]
    environment:
      STEPGRAPH_DB: postgres://owner:${OWNER_PASSWORD:?}@postgres/stepgraph?sslmode=disable
    depends_on:
      postgres:
        condition: service_healthy

  replica-1: &replica
    build: .
    environment:
      STEPGRAPH_DB: postgres://replica:${REPLICA_PASSWORD:?}@postgres/stepgraph?sslmode=disable
      STEPGRAPH_API_KEYS_FILE: /run/secrets/api-keys
    secrets: [api-keys]
    ports: ["127.0.0.1:2024:2024"]
    depends_on:
      migrate:
        condition: service_completed_successfully
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:2024/ready"]
      interval: 10s
    # A replica takes up to 30 seconds to drain.
    stop_grace_period: 40s
    restart: unless-stopped

  replica-2:
    <<: *replica
    ports: ["127.0.0.1:2025:2024"]

configs:
  create-role:
    content: CREATE ROLE replica LOGIN PASSWORD '${REPLICA_PASSWORD:?}';

secrets:
  api-keys:
    file: api-keys.txt

volumes:
  data:
