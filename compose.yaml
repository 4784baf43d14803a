# docker/make-env                       once, to make the secrets
# docker compose up -d                  with GPUs: the perception server on CUDA, and Qwen3 on vLLM
# docker compose --profile cpu up -d    without: perception on the CPU, and the embedded language model
# docker compose --profile gpu --profile vlm up -d    also the comparison model: see docs/comparison.md
#
# A service with the profile "" starts when no profile is named. docs/deployment.md has the rest.
name: surgeye

x-service: &service
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-health: &health
  test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]
  interval: 10s
  timeout: 10s
  start_period: 30m  # The first start downloads the models.

x-surgeye: &surgeye
  <<: *service
  build: {context: ., dockerfile: docker/Dockerfile, target: full}
  healthcheck: *health
  stop_grace_period: 30s

x-gpu: &gpu
  resources:
    reservations:
      devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

x-shared: &shared
  SURGEYE_API_KEYS: ${SURGEYE_API_KEYS:?run docker/make-env}
  SURGEYE_DATABASE_URL: postgresql://surgeye:${POSTGRES_PASSWORD:?run docker/make-env}@postgres:5432/surgeye
  SURGEYE_STORAGE_URL: s3://footage/cases
  SURGEYE_PERCEPTION_URL: http://perception:8000
  SURGEYE_PERCEPTION_API_KEY: &model-key ${MODEL_KEY:?run docker/make-env}
  AWS_ENDPOINT_URL: http://storage:8333
  AWS_ACCESS_KEY_ID: surgeye
  AWS_SECRET_ACCESS_KEY: &s3-secret ${S3_SECRET_KEY:?run docker/make-env}
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-stores: &stores
  postgres: {condition: service_healthy}
  storage: {condition: service_healthy}

x-comparison: &comparison
  SURGEYE_VLM_URL: ${VLM_MODEL:+http://vlm:8000/v1}  # Naming a model turns the comparison on.
  SURGEYE_VLM_API_KEY: *model-key
  SURGEYE_VLM_FRAMES: ${SURGEYE_VLM_FRAMES:-8}

x-api: &api
  <<: *surgeye
  command: [serve, --host, 0.0.0.0, --port, "8000"]
  ports: ["${LISTEN:-127.0.0.1:8000}:8000"]
  depends_on: *stores

x-perception: &perception
  <<: *surgeye
  command: [serve-perception, --host, 0.0.0.0, --port, "8000"]
  environment: &perception-settings
    SURGEYE_API_KEYS: *model-key
    SURGEYE_PACK: ${SURGEYE_PACK:-}
    SURGEYE_SPEECH_MODEL: ${SURGEYE_SPEECH_MODEL:-}
  volumes: ["models:/home/surgeye/.cache", "packs:/packs"]
  shm_size: 8gb  # For the loaders of `surgeye train`.

services:
  api:
    <<: *api
    profiles: ["", gpu]
    build: {context: ., dockerfile: docker/Dockerfile, target: api}
    environment:
      <<: [*shared, *comparison]
      SURGEYE_JOBS: "0"
      SURGEYE_LLM_URL: http://llm:8000/v1
      SURGEYE_LLM_MODEL: &llm ${LLM_MODEL:-Qwen/Qwen3-30B-A3B-Instruct-2507}
      SURGEYE_LLM_API_KEY: *model-key

  api-cpu:
    <<: *api
    profiles: [cpu]
    environment:
      <<: [*shared, *comparison]
      SURGEYE_JOBS: "0"
    volumes: ["models:/home/surgeye/.cache"]

  worker:
    <<: *surgeye
    command: [worker, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *shared
      SURGEYE_JOBS: ${SURGEYE_JOBS:-2}
    deploy:
      replicas: ${WORKERS:-2}
    depends_on:
      <<: *stores
      perception: {condition: service_healthy, required: false}
      perception-cpu: {condition: service_healthy, required: false}

  perception:
    <<: *perception
    profiles: ["", gpu]
    environment:
      <<: *perception-settings
      SURGEYE_DEVICE: cuda  # So that a GPU that does not work stops the service, with the cause.
    deploy: *gpu

  perception-cpu:
    <<: *perception
    profiles: [cpu]
    networks:
      default: {aliases: [perception]}

  llm:
    <<: *service
    profiles: ["", gpu]
    build: {context: docker, target: vllm}
    command:
      - *llm
      - --enable-auto-tool-choice
      - --tool-call-parser=hermes
      - --max-model-len=32768
      - --tensor-parallel-size=${LLM_GPUS:-1}
      - --gpu-memory-utilization=${LLM_GPU_SHARE:-0.85}  # The rest is the perception server's.
    environment:
      VLLM_API_KEY: *model-key
    volumes: ["llm:/home/model/.cache"]
    ipc: host
    deploy: *gpu
    healthcheck: &vllm-health
      <<: *health
      test: [CMD, python3, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/health')"]
      start_period: 2h

  vlm:
    <<: *service
    profiles: [vlm]
    build: {context: docker, target: vllm}
    command:
      - ${VLM_MODEL:-Qwen/Qwen2.5-VL-7B-Instruct}  # A Hugging Face name, or a tuned checkpoint as /checkpoints/NAME.
      - '--limit-mm-per-prompt={"image":${SURGEYE_VLM_FRAMES:-8},"video":0}'
      - --allowed-media-domains=none.invalid  # Frames come inside the request, so it has nothing to fetch.
      - --max-model-len=16384
      - --gpu-memory-utilization=${VLM_GPU_SHARE:-0.85}
    environment:
      VLLM_API_KEY: *model-key
    volumes: ["llm:/home/model/.cache", "${VLM_CHECKPOINTS:-./checkpoints}:/checkpoints:ro"]
    ipc: host
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["${VLM_GPU:-1}"], capabilities: [gpu]}]  # Qwen3 fills the first.
    healthcheck: *vllm-health

  postgres:
    <<: *service
    image: postgres:17.6-bookworm
    user: postgres
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: surgeye
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make-env}
    volumes: ["database:/var/lib/postgresql/data"]
    shm_size: 256mb
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, surgeye]
      interval: 5s
      start_period: 1m

  storage:
    <<: *service
    build: {context: docker, target: storage}
    command:
      - server
      - -dir=/storage
      # Only the S3 port checks keys, so the others stay inside the container.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
    environment:
      AWS_ACCESS_KEY_ID: surgeye
      AWS_SECRET_ACCESS_KEY: *s3-secret
      WEED_LEVELDB2_DIR: /storage/filer  # The list of files. The image would keep it in /data, off the volume.
    volumes: ["footage:/storage"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 1m

volumes:
  database:
  footage:
  models:
  packs:
  llm:
