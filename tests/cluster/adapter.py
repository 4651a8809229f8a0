"""A stand-in for Prometheus and its adapter. It answers the custom metrics API from each pod's /metrics."""

import contextlib
import json
import ssl
import threading
import time
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cluster import kube
from cluster.pod import metrics_at

GROUP, VERSION = "custom.metrics.k8s.io", "v1beta2"
ROOT = f"/apis/{GROUP}/{VERSION}"
API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"
METRIC = "tika_sizer_requests_waiting"


def discovery():
    resource = {"name": f"pods/{METRIC}", "namespaced": True, "kind": "MetricValueList", "verbs": ["get"]}
    return {
        "kind": "APIResourceList",
        "apiVersion": "v1",
        "groupVersion": f"{GROUP}/{VERSION}",
        "resources": [resource],
    }


def value_of(pod):
    waiting = metrics_at(pod["status"]["podIP"])[METRIC.removeprefix("tika_sizer_")]
    return {
        "describedObject": {"kind": "Pod", "namespace": kube.NAMESPACE, "name": pod["metadata"]["name"]},
        "metric": {"name": METRIC},
        "timestamp": time.strftime("%FT%TZ", time.gmtime()),
        "value": f"{waiting:g}",
    }


def values(query):
    """A pod that does not serve the metric yet is left out, as it would be in Prometheus."""
    items = []
    for pod in kube.api("GET", f"{kube.collection('pods')}?{query}")["items"]:
        with contextlib.suppress(KeyError, OSError):
            items.append(value_of(pod))
    return {"kind": "MetricValueList", "apiVersion": f"{GROUP}/{VERSION}", "items": items}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        if path == ROOT:
            self.reply(discovery())
        elif urllib.parse.unquote(path) == f"{ROOT}/namespaces/{kube.NAMESPACE}/pods/*/{METRIC}":
            self.reply(values(query))
        else:
            self.send_error(404)

    def reply(self, content):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


def register(port):
    """The API server reaches loopback through a Service that is only a name."""
    name = {"type": "ExternalName", "externalName": "localhost"}
    kube.api("POST", kube.collection("services"), {"metadata": {"name": "adapter"}, "spec": name})
    spec = {
        "group": GROUP,
        "version": VERSION,
        "service": {"namespace": kube.NAMESPACE, "name": "adapter", "port": port},
        "insecureSkipTLSVerify": True,
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
    }
    kube.api("POST", API_SERVICES, {"metadata": {"name": f"{VERSION}.{GROUP}"}, "spec": spec})


@contextlib.contextmanager
def serving():
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(kube.NODE / "ca.crt", kube.NODE / "ca.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        register(server.server_port)
        try:
            yield
        finally:
            # An API that is registered and does not answer would fail every later discovery.
            kube.api("DELETE", f"{API_SERVICES}/{VERSION}.{GROUP}")
            server.shutdown()
