# Guards the `tika` service of your open-webui stack. Copy this beside that stack's Compose file, as
# docker-compose.override.yml, and set TIKA_SIZER_CHECKOUT in its .env to the path of this project.
#
# Open WebUI expects Tika 3. For a 4.x tag, also give Open WebUI TIKA_SERVER_VERSION=4, which 0.11.0 and older lack.
# The sizer is tested with Tika 4.0.0 and 3.3.2, and has never been run with 3.3.0 or with a published image.
services:
  tika:
    image: tika-guarded:3.3.0.0-full
    build: {context: "${TIKA_SIZER_CHECKOUT:?}", dockerfile: deploy/Containerfile.tika, args: ["TIKA_IMAGE=apache/tika:3.3.0.0-full"]}
    pull_policy: build
    mem_limit: 2g
    stop_grace_period: 320s
