"""Installs the chart, with the allowances that emulation needs."""

import contextlib
import json

from cluster import kube
from cluster.pod import Pod

from support.chart import CHART
from support.stand_in_images import TIKA4_TAG

LIMITS = {"cpu": "1.5", "memory": "2048Mi"}
REQUESTS = {"cpu": "500m", "memory": "1Gi"}

# The first makes each JVM print its heap and CPU count. The other shortens an emulated start.
JAVA_OPTIONS = "-XX:+PrintCommandLineFlags -XX:+UseSerialGC"
PATIENT_CONFIG = {"pipes": {"startupTimeoutMillis": 300_000, "socketTimeoutMillis": 900_000}}
# One parser, which is quick to load, and patience for an emulated start.
TIKA3_CONFIG = """<properties>
  <parsers><parser class="org.apache.tika.parser.txt.TXTParser"/></parsers>
  <server><params><maxForkedStartupMillis>400000</maxForkedStartupMillis></params></server>
</properties>"""

EMULATED = {
    "image": {"tag": TIKA4_TAG},
    "resources": {"limits": LIMITS, "requests": REQUESTS},
    "config": {"inline": json.dumps(PATIENT_CONFIG)},
    "extraEnv": [{"name": "JDK_JAVA_OPTIONS", "value": JAVA_OPTIONS}],
    "startupProbe": {"timeoutSeconds": 60, "failureThreshold": 210},
    "readinessProbe": {"timeoutSeconds": 60},
    "livenessProbe": {"timeoutSeconds": 60},
}


@contextlib.contextmanager
def installed(name, **values):
    """The pod of a real `helm install`. Each of the values replaces that of EMULATED."""
    kube.tool("helm", "install", name, CHART, "--values", "-", stdin=json.dumps(EMULATED | values))
    try:
        yield Pod(f"app.kubernetes.io/instance={name}")
    finally:
        kube.delete_workloads()
