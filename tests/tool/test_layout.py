"""The packages import each other one way, as docs/architecture.md lists them."""

import ast
import subprocess
import sys

from .commands import ROOT

ORDER = (
    "support learn isolate source calls run kata suite engine grade tutor results offers author "
    "audit classroom watch web commands"
)


def test_no_package_imports_a_later_one():
    order, wrong = ORDER.split(), []
    packages = {path.parent.name for path in ROOT.glob("bugkata/*/__init__.py")}
    assert packages <= set(order)
    for path in ROOT.glob("bugkata/*/**/*.py"):
        own = path.relative_to(ROOT).parts[1]
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("bugkata."):
                other = node.module.split(".")[1]
                if order.index(other) > order.index(own):
                    wrong.append(f"{path.relative_to(ROOT)} imports {node.module}")
    assert wrong == []


def test_the_command_line_imports_the_engine_only_once_a_command_needs_it():
    code = "import sys, bugkata.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "bugkata.commands.learning" in loaded and "bugkata.engine" not in loaded
