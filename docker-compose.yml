# docker compose up --detach --wait
# docker compose exec api truetaste secrets show
name: truetaste

x-truetaste: &truetaste
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment:
    TRUETASTE_SECRETS_DIR: /secrets
  volumes: ["secrets:/secrets:ro"]

x-long-running: &long-running
  <<: *truetaste
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-store: &store
  restart: unless-stopped
  depends_on:
    secrets: {condition: service_completed_successfully}

services:
  api:
    <<: *long-running
    command: [truetaste, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["${TRUETASTE_PUBLISH:-127.0.0.1:8000}:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import *; build_opener(ProxyHandler({})).open("http://127.0.0.1:8000/readyz")
      interval: 5s
      timeout: 5s
      # On another model of processor than the build's, the kernels are compiled again.
      start_period: 5m

  worker:
    <<: *long-running
    command: [truetaste, worker]
    deploy:
      replicas: 2

  migrate:
    <<: *truetaste
    command: [truetaste, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  secrets:
    <<: *truetaste
    command: [truetaste, secrets, create, /secrets, --postgres, "postgres:5432", --redis, "redis:6379"]
    volumes: ["secrets:/secrets"]
    network_mode: none

  postgres:
    <<: *store
    image: postgres:17-alpine
    shm_size: 256m
    environment:
      POSTGRES_USER: truetaste
      POSTGRES_DB: truetaste
      POSTGRES_PASSWORD_FILE: /secrets/postgres_password
    volumes: ["secrets:/secrets:ro", "postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the image's temporary server for its first start does not answer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, truetaste]
      interval: 2s
      start_period: 5m

  redis:
    <<: *store
    image: redis:7-alpine
    # It saves nothing: an empty Redis is refilled from PostgreSQL.
    command: [redis-server, /secrets/redis.conf, --port, "6379", --save, ""]
    volumes: ["secrets:/secrets:ro"]
    healthcheck:
      test:
        - CMD-SHELL
        - REDISCLI_AUTH=$$(cat /secrets/redis_password) redis-cli -p 6379 ping | grep -q PONG
      interval: 2s
      start_period: 30s

volumes:
  postgres:
  secrets:
