"""A real nginx with one worker, in front of a port on loopback."""

import contextlib
import socket
import subprocess
import tempfile
from pathlib import Path

from .project import require, wait_for
from .tika_server import free_port

CONFIG = """
daemon off;
master_process off;
pid pid;
events {{ worker_connections 512; }}
http {{
    access_log off;
    client_max_body_size 0;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path a; uwsgi_temp_path b; scgi_temp_path c;
    upstream tika {{ server 127.0.0.1:{behind}; {upstream} }}
    server {{
        listen 127.0.0.1:{front};
        location / {{ proxy_pass http://tika; {location} }}
    }}
}}
"""
# By default it speaks HTTP/1.0, with a connection for each request.
KEPT_CONNECTIONS = {
    "upstream": "keepalive 128; keepalive_requests 100000000;",
    "location": 'proxy_http_version 1.1; proxy_set_header Connection ""; keepalive_requests 100000000;',
}


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def serving(config, *command):
    """Runs a server on this config, which names its port as {front}, and gives that port."""
    front = free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config").write_text(config.replace("{front}", str(front)))
        with subprocess.Popen(command, cwd=folder) as process:
            try:
                wait_for(lambda: is_listening(front), f"{command[0]} to listen")
                yield front
            finally:
                process.kill()


def nginx(behind, upstream="", location=""):
    config = CONFIG.format(front="{front}", behind=behind, upstream=upstream, location=location)
    return serving(config, require("nginx"), "-e", "stderr", "-p", ".", "-c", "config")
