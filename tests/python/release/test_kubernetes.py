"""Three nodes with the settings, files, names and probes of the Kubernetes example, but with no Kubernetes."""

import http.client
import signal
import subprocess

import pytest
import yaml

from support.broker import ROOT, Broker, unused_host
from support.commands import succeeds
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("is about its packaging")

EXAMPLE = ROOT / "packaging/kubernetes"
LOGIN = ("--user", "admin", "--password", "secret-word")


def passes(node, probe):
    connection = http.client.HTTPConnection(node.host, probe["httpGet"]["port"], timeout=5)
    try:
        connection.request("GET", probe["httpGet"]["path"])
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


def test_nodes_form_a_cluster_and_readiness_follows_the_leader(tmp_path, cleanup):
    objects = {item["kind"]: item for item in yaml.safe_load_all((EXAMPLE / "trunkline.yaml").read_text())}
    stateful = objects["StatefulSet"]["spec"]
    [container] = stateful["template"]["spec"]["containers"]
    folders = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}

    def moved(text):
        return text.replace("/etc/", f"{tmp_path}/etc/")

    subprocess.run([EXAMPLE / "certificates", moved(folders["secret"])], check=True, capture_output=True)
    succeeds("user", "add", "admin", "--password", "secret-word", "--data", moved(folders["secret"]))
    (config := tmp_path / folders["config"].lstrip("/")).mkdir()
    for name, text in objects["ConfigMap"]["data"].items():
        (config / name).write_text(moved(text))
    pods = {f"trunkline-{number}": unused_host() for number in range(stateful["replicas"])}
    (names := tmp_path / "hosts").write_text(
        "".join(f"{at} {pod}.{stateful['serviceName']}\n" for pod, at in pods.items())
    )
    with_names = [
        "unshare",
        "--mount",
        "--map-root-user",
        "sh",
        "-c",
        'mount --bind "$0" /etc/hosts && exec "$@"',
        names,
    ]

    nodes = []
    for pod, host in pods.items():
        settings = {it["name"]: moved(it["value"]).replace("$(POD)", pod) for it in container["env"] if "value" in it}
        (tmp_path / pod).mkdir()
        nodes.append(Broker(tmp_path / pod, host=host, prefix=with_names, environment=settings, ports=[8161]))
        cleanup.callback(nodes[-1].close)
        nodes[-1].start()

    def leader():
        def only_ready():
            ready = [node for node in nodes if passes(node, container["readinessProbe"])]
            return len(ready) == 1 and ready[0]

        return wait_until(only_ready, "one node alone to be ready")

    first = leader()
    assert all(passes(node, container["livenessProbe"]) for node in nodes)
    succeeds("send", "orders", "replicated", "--url", first.url, *LOGIN)
    first.stop(signal.SIGKILL)
    assert succeeds("receive", "orders", "--count", 1, "--url", leader().url, *LOGIN) == "replicated\n"
