# One worker on one GPU: docker compose -f compose.yaml -f compose.gpu.yaml up --build --detach
services:
  worker:
    build: {target: gpu}
    deploy:
      replicas: 1
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
