# A guarded Tika, built from the stock image. TIKA_TAG chooses another, such as 3.3.0.0-full.
# The sizer is tested with Tika 4.0.0 and 3.3.2, and has never been run with 4.1.0 or with a published image.
#
#   docker compose -f deploy/compose/guarded.yaml up
name: tika

services:
  tika:
    # These five settings are all that a Tika service of your own needs.
    image: tika-guarded:${TIKA_TAG:-4.1.0-1}
    build: {context: ../.., dockerfile: deploy/Containerfile.tika, args: ["TIKA_IMAGE=apache/tika:${TIKA_TAG:-4.1.0-1}"]}
    pull_policy: build
    mem_limit: 2g
    # A stop waits up to five minutes for the requests in flight. Docker would allow ten seconds.
    stop_grace_period: 320s

    # Without this, Java sees every CPU of the host, and the sizer warns of that.
    cpus: 2
    # Tika has no authentication.
    ports: [127.0.0.1:9998:9998]
    restart: unless-stopped

  # Optional, with --profile metrics. It reaches the sizer's socket through Tika's /proc, and so needs no volume.
  metrics:
    profiles: [metrics]
    image: tika-sizer:0.1.0
    build: {context: ../.., dockerfile: deploy/Containerfile}
    pull_policy: build
    command: [metrics, --output-dir=/proc/1/root/tmp/tika-sizer, "--listen=:9464"]
    pid: service:tika
    ports: [127.0.0.1:9464:9464]
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
