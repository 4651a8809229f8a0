# Tika 4 on the stock image, guarded, with elastic heaps. guarded.yaml is shorter, and builds an image.
#
#   docker compose -f deploy/compose/tika-4.yaml up
name: tika-4

services:
  # Copies the static program into a volume, and exits.
  sizer:
    image: tika-sizer:0.1.0
    # It has no public image, so never take one of that name from a registry.
    pull_policy: build
    build:
      context: ../..
      dockerfile: deploy/Containerfile
    entrypoint: [tika-sizer-static, install, /opt/tika-sizer]
    # A new volume belongs to root, and the image's user, 35002, could not write to it.
    user: "0:0"
    volumes:
      - sizer:/opt/tika-sizer
    network_mode: none
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  tika:
    # The sizer is tested with Tika 4.0.0 and 3.3.2, and has never been run with 4.1.0 or with a published image.
    image: apache/tika:4.1.0-1
    depends_on:
      sizer:
        condition: service_completed_successfully
    # What the sizer plans for. Docker refuses more CPUs than the host has.
    cpus: 2
    mem_limit: 4g
    entrypoint: [/opt/tika-sizer/tika-sizer-static]
    # The stock entrypoint.
    command:
      - java
      - -cp
      - /opt/tika-server/*:/opt/tika-server/lib/*:/tika-extras/*
      - org.apache.tika.server.core.TikaServerCli
      - -h
      - 0.0.0.0
    volumes:
      - sizer:/opt/tika-sizer:ro
    ports:
      # Tika has no authentication.
      - 127.0.0.1:9998:9998
    healthcheck:
      test: [CMD, /opt/tika-sizer/tika-sizer-static, health]
      interval: 15s
      timeout: 100s
      start_period: 5m
    # A stop waits up to five minutes for the requests in flight. Docker would allow ten seconds.
    stop_grace_period: 320s
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  sizer:
