"""Every program in client/examples runs, and prints what it should."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from rig import ROOT

EXAMPLES = ROOT / "client/examples"
ENDINGS = {
    "blocking.c": "Hello from C",
    "asynchronous.c": "stored 1000 files",
    "epoll.c": "Hello from an event loop",
    "broker.py": "Hello from Python",
    "module.py": "100 samples hold 4950 bytes\nthe large file holds 20000000 bytes",
    "direct.py": "Hello without a broker",
}


class Examples(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.scratch)

    def output_of(self, *command: str | Path) -> str:
        done = subprocess.run(command, cwd=self.scratch, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def run_c(self, source: Path) -> str:
        library = Path(os.environ["SHOAL_BUILD"], "lib").resolve()
        flags = [f"-I{ROOT}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-Wall", "-Werror"]
        flags += shlex.split(os.environ.get("SHOAL_SANITIZERS", ""))
        self.output_of(*shlex.split(os.environ.get("CC", "cc")), *flags, source, "-lshoal")
        return self.output_of("./a.out")

    def test_the_c_and_python_examples_run(self) -> None:
        for source in [*EXAMPLES.glob("*.c"), *EXAMPLES.glob("*.py")]:
            with self.subTest(source.name):
                is_c = source.suffix == ".c"
                output = self.run_c(source) if is_c else self.output_of(sys.executable, source)
                self.assertTrue(output.endswith(ENDINGS[source.name] + "\n"), output)

    @unittest.skipUnless(shutil.which("npm"), "npm is not installed")
    def test_the_node_example_runs(self) -> None:
        leave_out = shutil.ignore_patterns("node_modules")
        shutil.copytree(EXAMPLES / "node", self.scratch, ignore=leave_out, dirs_exist_ok=True)
        self.output_of("npm", "ci", "--prefer-offline", "--ignore-scripts", "--no-audit")
        self.assertEqual(self.output_of("node", "broker.mjs"), "Hello from Node.js\n")
        if os.environ["SHOAL_KEY"]:
            local = f"SHOAL_BROKER=ipc://{os.environ['CLUSTER_FOLDER']}/writer.sock"
            self.assertEqual(
                self.output_of("env", local, "node", "broker.mjs"), "Hello from Node.js\n"
            )
