# Copy .env.example to .env and fill it in, then: docker compose up --build --wait
name: tiebreak

x-service: &service
  restart: unless-stopped
  logging:
    driver: local # Rotates, unlike the default.

x-tiebreak: &tiebreak
  <<: *service
  build: .
  init: true
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-servers: &servers
  TIEBREAK_DATABASE_URL: postgresql://tiebreak@postgres/tiebreak
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, see .env.example}
  TIEBREAK_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env, see .env.example}@redis:6379/0

# A name without a value is passed on only if it is set.
x-providers: &providers
  ANTHROPIC_API_KEY:
  ANTHROPIC_BASE_URL:
  OPENAI_API_KEY:
  OPENAI_BASE_URL:
  GEMINI_API_KEY:
  GEMINI_BASE_URL:
  LOCAL_API_KEY:
  LOCAL_BASE_URL:

x-login: &login
  TIEBREAK_API_TOKEN: ${TIEBREAK_API_TOKEN:?set it in .env, see .env.example}

x-checks: &checks
  interval: 10s
  timeout: 5s
  start_period: 60s

x-heartbeat: &heartbeat
  <<: *checks
  test: [CMD-SHELL, "find /tmp/heartbeat -mmin -1 | grep -q ."]

services:
  postgres:
    <<: *service
    image: postgres:18
    # The last three keep users' text, which statements and errors quote, out of the log.
    command: >-
      postgres -c max_connections=200 -c shared_buffers=256MB -c work_mem=16MB
      -c maintenance_work_mem=256MB -c max_wal_size=4GB -c jit=off
      -c log_min_error_statement=panic -c log_min_messages=log -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: tiebreak
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, see .env.example}
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes: ["postgres:/var/lib/postgresql"]
    shm_size: 256mb
    stop_grace_period: 2m
    healthcheck:
      <<: *checks
      # Over TCP, since the image's set-up runs a temporary server on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tiebreak]

  # No volume: it only delivers, and the dispatcher sends again whatever it loses.
  redis:
    <<: *service
    image: valkey/valkey:9
    command: [valkey-server, --save, "", --appendonly, "no", --requirepass, "${REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, "valkey-cli ping | grep -q PONG"]

  migrate:
    <<: *tiebreak
    command: tiebreak migrate
    environment: *servers
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  worker:
    <<: *tiebreak
    command: tiebreak worker --concurrency ${WORKER_CONCURRENCY:-500} --health-file /tmp/heartbeat
    environment:
      <<: [*servers, *providers]
    deploy:
      replicas: ${WORKERS:-2}
    ulimits:
      nofile: 65536
    # A stopping worker finishes its calls in flight, which are already paid for.
    stop_grace_period: 30m
    healthcheck: *heartbeat

  dispatcher:
    <<: *tiebreak
    command: tiebreak dispatcher --health-file /tmp/heartbeat
    environment:
      <<: [*servers, *providers]
      TIEBREAK_WEBHOOK_URL:
      TIEBREAK_WEBHOOK_SECRET:
    stop_grace_period: 30s
    healthcheck: *heartbeat

  flower:
    <<: *tiebreak
    command: tiebreak flower --host 0.0.0.0 --port 5555
    environment:
      <<: [*servers, *login]
    ports: ["127.0.0.1:${FLOWER_PORT:-5555}:5555"]
    healthcheck:
      <<: *checks
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:5555/healthcheck')

  serve:
    <<: *tiebreak
    command: tiebreak serve --host 0.0.0.0 --port 8000
    environment:
      <<: [*servers, *login]
    ports: ["127.0.0.1:${SERVE_PORT:-8000}:8000"]
    healthcheck:
      <<: *checks
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')

volumes:
  postgres:
