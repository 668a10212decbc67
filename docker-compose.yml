# docker compose up                                                          serves on 127.0.0.1:8000
# docker compose run --rm -T train rent --target Rent --data - < flats.csv   trains a model, which the API picks up
# docker compose run --rm cli promote rent 2                                 runs any other command
# docker compose up gpu                                                      serves from a GPU on 127.0.0.1:8001

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *confined
  volumes: ["store:/store:ro", "record:/record"]
  # Named without a value, they stay unset in the container unless they are set outside.
  environment: [ROWCAST_API_KEY, ROWCAST_WORKERS, ROWCAST_ROOT_PATH, ROWCAST_RECORD, ROWCAST_RECORD_DAYS]
  stop_grace_period: 30s # The server drains for 3 s, and gives requests 20 s more.
  restart: unless-stopped

x-command: &command
  <<: *confined
  profiles: [commands]
  network_mode: none
  volumes: ["store:/store", "record:/record", "${DATA_DIR:-.}:/data:ro"]

services:
  api:
    <<: *server
    build: {context: ., target: serve}
    ports: ["127.0.0.1:${API_PORT:-8000}:8000"]

  gpu:
    <<: *server
    profiles: [gpu]
    build: {context: ., target: gpu}
    ports: ["127.0.0.1:${GPU_PORT:-8001}:8000"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  train:
    <<: *command
    build: {context: ., target: train}
    entrypoint: [rowcast, train]

  cli:
    <<: *command
    build: {context: ., target: serve}
    command: [list]
    healthcheck: {disable: true}

volumes:
  store: {} # Filled with the image's built-in models when it is first used.
  record: {} # It stays empty unless ROWCAST_RECORD is /record.
