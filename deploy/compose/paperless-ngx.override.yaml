# Guards the `tika` service of your paperless-ngx stack. Copy this beside that stack's Compose file, as
# docker-compose.override.yml, and set TIKA_SIZER_CHECKOUT in its .env to the path of this project.
#
# paperless-ngx needs Tika 3: its client calls /tika/form, which Tika 4 does not have. It does its own OCR.
# The sizer is tested with Tika 4.0.0 and 3.3.2, and has never been run with 3.3.0 or with a published image.
services:
  tika:
    image: tika-guarded:3.3.0.0
    build: {context: "${TIKA_SIZER_CHECKOUT:?}", dockerfile: deploy/Containerfile.tika, args: ["TIKA_IMAGE=apache/tika:3.3.0.0"]}
    pull_policy: build
    mem_limit: 2g
    stop_grace_period: 320s
