# Every image of compose.yaml that is not used as it comes. None runs as root.

FROM python:3.11.13-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1 HF_HUB_DISABLE_TELEMETRY=1
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home surgeye \
    && install -d -o surgeye /home/surgeye/.cache /packs \
    && pip install pip==25.2
WORKDIR /src
COPY pyproject.toml constraints.txt ./
RUN pip install --constraint constraints.txt --group api
ENTRYPOINT ["surgeye"]

# The API, with perception and the language model elsewhere. It has no torch.
FROM base AS api
ENV SURGEYE_JOBS=0
RUN --mount=target=/project pip install --no-deps /project
USER surgeye
WORKDIR /home/surgeye

# Workers, the perception server and training. torch brings its own CUDA libraries.
FROM base AS full
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    > requirements.txt \
    && pip install --constraint constraints.txt --requirement requirements.txt
RUN --mount=target=/project pip install --no-deps /project
USER surgeye
WORKDIR /home/surgeye

FROM vllm/vllm-openai:v0.35.0 AS vllm
USER root
RUN useradd --uid 10001 --create-home model && install -d -o model /home/model/.cache
ENV HOME=/home/model HF_HOME=/home/model/.cache/huggingface VLLM_NO_USAGE_STATS=1 HF_HUB_DISABLE_TELEMETRY=1
USER model
WORKDIR /home/model
ENTRYPOINT ["vllm", "serve"]

FROM chrislusf/seaweedfs:4.18 AS storage
USER root
RUN mkdir /storage && chown 10001:10001 /storage
USER 10001:10001
WORKDIR /storage
ENTRYPOINT ["weed", "-logtostderr"]
