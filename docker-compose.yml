# Scheduled refreshes with their history in PostgreSQL. Fill in .env first; see docs/scheduling.md.
name: wordvec

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  logging:
    driver: local # Unlike the default, it rotates.

# One Dockerfile for all, since Prefect's and Dask's two ends must be of one version.
x-wordvec: &wordvec
  <<: *service
  build: .
  init: true

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 2m

x-task-environment: &task-environment
  PREFECT_API_URL: http://prefect-server:4200/api
  PREFECT_API_AUTH_STRING: ${WORDVEC_LOGIN:?set it in .env, as USER:PASSWORD}
  PREFECT_UI_URL: http://127.0.0.1:${WORDVEC_PORT:-4200}
  # Compiled kernels, which the user cannot write beside the installed package.
  NUMBA_CACHE_DIR: /cache/numba
  XDG_CACHE_HOME: /cache
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_ENDPOINT_URL:

x-corpus: &corpus
  type: bind
  source: ${WORDVEC_CORPUS:?set it in .env to the folder that holds the corpus}
  target: /corpus
  read_only: true

services:
  postgres:
    <<: *service
    image: postgres:17.6-bookworm
    user: postgres
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      POSTGRES_DB: prefect
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      # Over TCP, because the socket answers already while the database is being created.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, prefect]

  prefect-server:
    <<: *wordvec
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      PREFECT_HOME: /prefect
      PREFECT_SERVER_API_AUTH_STRING: ${WORDVEC_LOGIN:?set it in .env, as USER:PASSWORD}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:${WORDVEC_PORT:-4200}
      # In parts, so that the password needs no escaping.
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_PORT: "5432"
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED: events,flow_runs
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /prefect/ui
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      # For the links in notifications.
      PREFECT_UI_URL: http://127.0.0.1:${WORDVEC_PORT:-4200}
    ports:
      - 127.0.0.1:${WORDVEC_PORT:-4200}:4200
    volumes:
      - prefect:/prefect
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/ready')"]

  runner:
    <<: *wordvec
    command:
      - wordvec
      - serve
      - --config=/etc/wordvec.toml
      - --set=execution.engine=${COMPOSE_PROFILES:-threads}
      - --set=execution.address=${COMPOSE_PROFILES:+tcp://dask-scheduler:8786}
    environment: *task-environment
    volumes:
      - *corpus
      - workspace:/workspace
      - cache:/cache
      - ./config/compose.toml:/etc/wordvec.toml:ro
    depends_on:
      prefect-server: { condition: service_healthy }
      dask-worker: { condition: service_healthy, required: false }
    healthcheck:
      <<: *health
      # `serve` touches this file each time that the server has answered it.
      test: [CMD-SHELL, "find /workspace/history/serve.lock -mmin -1 | grep -q ."]

  dask-scheduler:
    <<: *wordvec
    profiles: [dask]
    # Under `--profile dask` alone the runner would stay on threads, beside idle workers.
    command:
      - sh
      - -c
      - >-
        : "$${ENGINE:?set COMPOSE_PROFILES=dask in .env, in place of --profile}";
        exec dask scheduler --host 0.0.0.0 --port 8786 --no-dashboard --dashboard-address 127.0.0.1:8787
    environment:
      ENGINE: ${COMPOSE_PROFILES:-}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/health')"]

  dask-worker:
    <<: *wordvec
    profiles: [dask]
    command:
      - dask
      - worker
      - tcp://dask-scheduler:8786
      - --nthreads=1
      # Dask would kill the one worker that holds the SVD long before the machine is full.
      - --memory-limit=0
      - --no-dashboard
      - --dashboard-address=127.0.0.1:8788
    environment: *task-environment
    volumes:
      - *corpus
      - workspace:/workspace
      - cache:/cache
    deploy:
      replicas: ${WORDVEC_DASK_WORKERS:-2}
    depends_on:
      dask-scheduler: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8788/health')"]

volumes:
  database:
  prefect:
  workspace:
  cache:
