# PostgreSQL, MLflow, Prefect and a worker. See docs/operation.md. There is no default password:
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 24) PREFECT_LOGIN=admin:$(openssl rand -hex 24) WORKSPACE=/srv/studies
#   docker compose -f docker/compose.yaml up --detach --build
name: hoofbeat

x-image: &image
  build: {context: .., dockerfile: docker/Dockerfile}
  restart: unless-stopped
  init: true

x-no-telemetry: &no-telemetry
  DO_NOT_TRACK: "1"
  GX_ANALYTICS_ENABLED: "false"
  MLFLOW_DISABLE_TELEMETRY: "true"
  MLFLOW_MODEL_CATALOG_URI: ""
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: hoofbeat
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one of letters and digits}
      POSTGRES_DB: mlflow
    volumes:
      - database:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hoofbeat, --dbname=prefect]
      interval: 5s
      retries: 24

  mlflow:
    <<: *image
    command:
      - uvicorn
      - --factory
      - hoofbeat.registry.pages:create_server # what `mlflow server` runs, behind a login
      - --host=0.0.0.0
      - --port=5000
    environment:
      <<: *no-telemetry
      MLFLOW_TRACKING_URI: postgresql+psycopg2://hoofbeat:${POSTGRES_PASSWORD:?}@postgres:5432/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: /artifacts
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:5000,127.0.0.1:5000
      MLFLOW_LOGIN: ${PREFECT_LOGIN:?}
    ports: ["127.0.0.1:5000:5000"]
    volumes: ["artifacts:/artifacts"]
    depends_on: {postgres: {condition: service_healthy}}
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:5000/health')"]
      interval: 5s
      retries: 60

  prefect:
    <<: *image
    command: [prefect, server, start, --host=0.0.0.0, --port=4200]
    environment:
      <<: *no-telemetry
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://hoofbeat:${POSTGRES_PASSWORD:?}@postgres:5432/prefect
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_LOGIN:?choose one as user:password, of letters and digits}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_UI_STATIC_DIRECTORY: /home/hoofbeat/pages
    ports: ["127.0.0.1:4200:4200"]
    depends_on: {postgres: {condition: service_healthy}}
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      retries: 60

  worker:
    <<: *image
    command: [prefect, worker, start, --pool=hoofbeat, --type=process, --limit=1]
    environment:
      <<: *no-telemetry
      MLFLOW_TRACKING_URI: http://${PREFECT_LOGIN:?}@mlflow:5000
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: ${PREFECT_LOGIN:?}
    volumes: ["${WORKSPACE:?name the folder with the study files and extracts}:/workspace"]
    depends_on: {mlflow: {condition: service_healthy}, prefect: {condition: service_healthy}}

volumes:
  artifacts:
  database:
