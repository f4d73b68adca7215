# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t maskwire:0.1.0-cpu .
#   docker build -f deploy/Dockerfile --target gpu -t maskwire:0.1.0-gpu .

# constraints.txt was resolved for this version of Python.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheels /source

FROM ${BASE} AS base
# As process 1, Python would ignore a SIGTERM that comes before its handler is set.
RUN apt-get update && apt-get install -y --no-install-recommends tini && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --home-dir /tmp --no-create-home maskwire
ENV PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1
# ONNX Runtime otherwise sends usage events to its maker.
ENV ORT_DISABLE_TELEMETRY=1
COPY constraints.txt /opt/constraints.txt
# The only folder that is written to.
WORKDIR /tmp
ENTRYPOINT ["tini", "--", "maskwire"]
CMD ["run"]

FROM base AS gpu
# Torch's wheels bring CUDA, so the host needs only a driver. A layer of their own, since they are most of the image.
RUN --mount=type=cache,target=/root/.cache/pip pip install --constraint /opt/constraints.txt torch
ARG EXTRAS=gpu,msk,registry
RUN --mount=type=cache,target=/root/.cache/pip --mount=from=wheel,source=/wheels,target=/wheels \
    pip install --constraint /opt/constraints.txt "$(echo /wheels/*.whl)${EXTRAS:+[$EXTRAS]}"
# Without a GPU the worker then stops with an error, and does not fall back to the CPU.
ENV MASKWIRE_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE mounts the driver here, and leaves it to the image to look.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
# Some of torch's kernels are otherwise compiled on first use, and the image has no compiler.
ENV TORCH_DISABLE_NATIVE_JIT=1
USER 10001:10001
# Fails the build if the model is missing or damaged.
RUN echo '{"text": "Hello"}' | maskwire tag --device cpu

FROM base AS cpu
ARG EXTRAS=msk,registry
RUN --mount=type=cache,target=/root/.cache/pip --mount=from=wheel,source=/wheels,target=/wheels \
    pip install --constraint /opt/constraints.txt "$(echo /wheels/*.whl)${EXTRAS:+[$EXTRAS]}"
ENV MASKWIRE_DEVICE=cpu
USER 10001:10001
RUN echo '{"text": "Hello"}' | maskwire tag
