# One machine: an S3 server, a Dask scheduler and workers, and Prefect. docs/deploying.md has the steps.
# Only S3 and Prefect are published, on loopback, and neither has a default password.
name: graphgram

x-graphgram: &graphgram
  image: graphgram:local
  pull_policy: build
  build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-storage: &storage
  AWS_ENDPOINT_URL: http://s3:9000
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: ${S3_USER:-${MINIO_USER:?choose a user name for the S3 server, as S3_USER}}
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:-${MINIO_PASSWORD:?choose a password, as S3_PASSWORD}}

services:
  s3:
    image: ${S3_IMAGE:-chrislusf/seaweedfs:4.18}
    entrypoint: [sh, /s3-server, /data]
    environment: *storage
    configs:
      - {source: s3-server, target: /s3-server}
    restart: unless-stopped
    security_opt: ["no-new-privileges:true"]
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["s3:/data"]

  scheduler:
    <<: *graphgram
    command: [dask, scheduler, --port=8786, --no-dashboard, "--dashboard-address=127.0.0.1:8787"]

  worker:
    <<: *graphgram
    command: [dask, worker, "tcp://scheduler:8786", --nthreads=1, --memory-limit=2GB, --no-dashboard]
    environment: *storage
    depends_on: [s3, scheduler]
    deploy:
      replicas: ${WORKERS:-2}
      resources:
        limits: {cpus: "1", memory: 2500M}

  prefect:
    <<: *graphgram
    command: [prefect, server, start, --host=0.0.0.0, --analytics-off]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_LOGIN:?choose USER:PASSWORD for Prefect}
      PREFECT_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_UI_STATIC_DIRECTORY: /tmp/ui
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/home/graphgram"]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 4200))"]
      interval: 5s
      retries: 30

  driver:
    <<: *graphgram
    command: [prefect, worker, start, --pool=graphgram, --type=process, --install-policy=never]
    environment:
      <<: *storage
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: ${PREFECT_LOGIN:?choose USER:PASSWORD for Prefect}
      GRAPHGRAM_SOURCES: s3://graphgram/sources
      GRAPHGRAM_NEW_SOURCES: s3://graphgram/sources/incoming
      GRAPHGRAM_STORE: s3://graphgram/store
      GRAPHGRAM_CONFIG: /etc/graphgram.yaml
    configs:
      - {source: graphgram, target: /etc/graphgram.yaml}
    depends_on:
      prefect: {condition: service_healthy}
      worker: {condition: service_started}

configs:
  s3-server:
    file: s3-server
  graphgram:
    content: |
      compute: {scheduler: "tcp://scheduler:8786", memory: 2GB}

volumes:
  s3:
  prefect:
