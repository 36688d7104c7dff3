"""What /_shoal/ answers, with no browser: who may ask, the metrics, and the files."""

from __future__ import annotations

import base64
import json
import os
import re
import signal
import urllib.parse
from pathlib import Path
from typing import Any

from prometheus_client.parser import text_string_to_metric_families
from s3_rig import MIB, ROOT, Answer, Broker, Case, Cluster, Key, wait_until

TARGETS = ["", "main.js", "status", "metrics", "browse?path=/", "file?path=/x", "absent"]


def visit(broker: Broker, target: str, key: Key | None = None, method: str = "GET") -> Answer:
    pair = base64.b64encode(":".join(key or broker.key).encode()).decode()
    return broker.send(method, f"/_shoal/{target}", None, {"Authorization": f"Basic {pair}"})


def kill(cluster: Cluster, name: str) -> None:
    pid_file = cluster.folder / f"{name}.pid"
    pid = int(pid_file.read_text())
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{pid}/exe").exists())
    pid_file.unlink()  # or closing the cluster would take it for a crash


def scrape(broker: Broker) -> dict[str, list[Any]]:
    """The samples of each metric, as Prometheus's own parser reads them."""
    answer = visit(broker, "metrics")
    assert answer.status == 200, answer.body
    parse: Any = text_string_to_metric_families
    families = list(parse(answer.body.decode()))
    assert len({family.name for family in families}) == len(families), "a metric is split up"
    for family in families:
        assert family.type == "gauge" and family.documentation, family
        assert len({str(each.labels) for each in family.samples}) == len(family.samples), family
    return {family.name: family.samples for family in families}


def by_label(samples: list[Any], label: str) -> dict[str, float]:
    return {sample.labels[label]: sample.value for sample in samples}


def scrape_when(broker: Broker, health: str) -> dict[str, list[Any]]:
    """The first scrape with that health in which the DataNode answered in time."""
    metrics: dict[str, list[Any]] = {}

    def holds() -> bool:
        metrics.clear()
        metrics.update(scrape(broker))
        answered = by_label(metrics["shoal_node_uptime_seconds"], "role")
        return by_label(metrics["shoal_health"], "state")[health] == 1 and "datanode" in answered

    wait_until(holds)
    return metrics


class Access(Case):
    def test_only_an_admins_key_pair_opens_anything(self) -> None:
        writer = Key("WRITERWRITERWRITER", "w" * 40)
        broker = self.cluster.add_broker("s3_cors = *", f"{' '.join(writer)} read-write")
        others = [writer, Key(broker.key.access, "wrong"), Key(broker.key.access, ""), Key("", "")]
        for target in TARGETS:
            answers = [visit(broker, target, key) for key in others]
            answers.append(broker.ask("GET", f"/_shoal/{target}"))
            for header in None, "Basic", "Basic !", "Basic YQ==":
                headers = {"Authorization": header} if header else {}
                headers["Origin"] = "http://127.0.0.1:1"
                answers.append(broker.send("GET", f"/_shoal/{target}", None, headers))
            for answer in answers:
                self.assertEqual(answer.status, 401, target)
                self.assertIn("Basic", answer.headers["WWW-Authenticate"])
                self.assertNotIn("Access-Control-Allow-Origin", answer.headers)
        statuses = [visit(broker, target).status for target in TARGETS]
        self.assertEqual(statuses, [200, 200, 200, 200, 200, 404, 404])
        broker.stop()

    def test_a_browser_is_never_asked_for_the_key_pair_outside_the_dashboards_path(self) -> None:
        answer = self.broker.send("GET", "/_shoal")
        self.assertEqual((answer.status, answer.headers["Location"]), (302, "/_shoal/"))

    def test_nothing_can_be_changed(self) -> None:
        self.put("kept", b"x")
        for method in "PUT", "POST", "DELETE":
            answer = visit(self.broker, f"file?path=/{self.bucket}/kept", method=method)
            self.assertEqual(answer.status, 405)
        self.assertEqual(self.get("kept"), b"x")


class Files(Case):
    def test_any_name_leads_to_its_own_bytes(self) -> None:
        names = [b"a b+c&d=e#f?%41", b"line\r\nX-Added: 1", b"\xff\xfe", b'"\\', b"n" * 1024]
        for name in names:
            self.cluster.shoal(
                "put", "-", os.fsdecode(b"/%b/%b" % (self.bucket.encode(), name)), input=name
            )
        entries = json.loads(visit(self.broker, f"browse?path={self.bucket}//").body)["entries"]
        for name, entry in zip(sorted(names), entries, strict=True):
            answer = visit(self.broker, f"file?path={entry['path']}")
            self.assertEqual(answer.body, name)
            self.assertNotIn("X-Added", answer.headers)
            self.assertEqual(answer.headers["Cross-Origin-Resource-Policy"], "same-origin")
            saved_as = answer.headers["Content-Disposition"].split("''")[1]
            self.assertEqual(urllib.parse.unquote_to_bytes(saved_as), name)

    def test_a_large_file_and_an_empty_one_arrive_whole(self) -> None:
        for data in self.random.randbytes(9 * MIB), b"":
            self.put("file", data)
            answer = visit(self.broker, f"file?path=/{self.bucket}/file")
            self.assertTrue(answer.status == 200 and answer.body == data)

    def test_what_cannot_be_sent_gets_a_sentence(self) -> None:
        for path, status in (self.bucket, 400), ("/a/../b", 400), ("/absent", 404):
            answer = visit(self.broker, f"file?path={path}")
            self.assertEqual(answer.status, status, answer.body)
            self.assertEqual(answer.headers.get_content_type(), "text/plain")


class Metrics(Case):
    def test_they_agree_with_status_and_the_manual_lists_them_all(self) -> None:
        self.put("counted", b"x" * 1234)
        metrics = scrape_when(self.broker, "ok")
        status: Any = {}

        def has_heard_all() -> bool:
            status.update(json.loads(visit(self.broker, "status").body))
            return bool(status["health"] == "ok")

        wait_until(has_heard_all)
        self.assertGreaterEqual(status["bytes"], 1234)
        self.assertEqual(metrics["shoal_files"][0].value, status["files"])
        self.assertEqual(metrics["shoal_stored_bytes"][0].value, status["bytes"])
        (datanode,) = (node for node in status["nodes"] if node["role"] == "datanode")
        capacities = by_label(metrics["shoal_node_capacity_bytes"], "node")
        self.assertEqual(capacities[datanode["name"]], datanode["total_bytes"])
        uptime_s = by_label(metrics["shoal_node_uptime_seconds"], "role")["datanode"]
        self.assertTrue(0 < uptime_s <= datanode["uptime_ms"] / 1000)

        manual = (ROOT / "docs" / "dashboard.md").read_text()
        self.assertEqual(set(re.findall(r"`(shoal_\w+)", manual)), set(metrics))

    def test_a_lost_namenode_leaves_gaps_and_never_zeros(self) -> None:
        cluster = Cluster()
        self.addCleanup(cluster.close)
        scrape_when(cluster.broker, "ok")
        kill(cluster, "namenode")
        metrics = scrape_when(cluster.broker, "unreachable")
        self.assertEqual(sum(by_label(metrics["shoal_health"], "state").values()), 1)
        self.assertNotIn("shoal_files", metrics)
        self.assertNotIn("namenode", by_label(metrics["shoal_node_uptime_seconds"], "role"))
        up = by_label(metrics["shoal_node_up"], "role")
        self.assertEqual((up["namenode"], up["datanode"]), (0, 1))
