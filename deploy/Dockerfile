# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t graphgram .
#   docker build -f deploy/Dockerfile --target cuda -t graphgram-cuda .
FROM python:3.11.13-slim-bookworm AS base
# The worker's allocator settings keep freed tiles, which makes reading one several times quicker.
ENV DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS=false \
    NUMBA_CACHE_DIR=/tmp/numba \
    DASK_DISTRIBUTED__NANNY__PRE_SPAWN_ENVIRON__MALLOC_TRIM_THRESHOLD_=67108864 \
    DASK_DISTRIBUTED__NANNY__PRE_SPAWN_ENVIRON__MALLOC_MMAP_THRESHOLD_=33554432
# tini passes signals on, and reaps the processes of a run that was killed.
RUN apt-get update \
    && apt-get install -y --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 graphgram
COPY . /opt/graphgram
RUN pip install --no-cache-dir "/opt/graphgram[chem,gcs]"
WORKDIR /home/graphgram
ENTRYPOINT ["tini", "--"]
CMD ["graphgram", "--help"]

# torch brings its own CUDA libraries. The host needs only the driver and NVIDIA's container toolkit.
# Triton needs a C compiler when it first launches a kernel.
FROM base AS cuda
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir "/opt/graphgram[chem,torch]"
# GKE mounts the driver under /usr/local/nvidia, and leaves it to the image to look there.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib \
    PATH=$PATH:/usr/local/nvidia/bin
USER 10001

FROM base AS cpu
USER 10001
