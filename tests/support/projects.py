"""A user's directory with small routines whose verdicts are known, and the command to run in it."""

import json
import os
import subprocess
import sys

COMMAND = [sys.executable, "-c", "from leakline.cli.main import main; main()"]

SOURCE = """\
    .syntax unified
    .thumb
    .macro ROUTINE name
    .global \\name
    .type \\name, %function
\\name:
    .endm

    ROUTINE keep            @ copies the shares, with other values between them
    ldr r3, [r1]
    str r3, [r0]
    ldr r3, [r2]
    str r3, [r0, #4]
    ldr r3, [r1, #4]
    ldr r12, [r2, #4]
    str r3, [r0, #4]
    bx lr
    .size keep, . - keep

    ROUTINE unmask
    ldr r3, [r1]
    ldr r12, [r2]
    cmp r0, #0
    ite ne
    ldrne r2, [r1, #4]
    moveq r2, #0
    eor r3, r2              @ the leak
    str r3, [r0]
    movs r3, #0
    str r3, [r0, #4]
    bx lr
    .size unmask, . - unmask

    ROUTINE spin
    b spin
"""
LEAKING_LINE = next(n for n, line in enumerate(SOURCE.splitlines(), 1) if "the leak" in line)

SCENARIO = """\
function = "{function}"
sources = ["code.S"]
shares = 2
{keys}
args = [
  {{ name = "out", role = "output", type = "u32", sharing = "boolean" }},
  {{ name = "x", role = "secret", type = "u32", sharing = "boolean" }},
  {{ name = "r", role = "random", type = "u32[2]" }},
]
{tables}
"""
CORRECTNESS = '[correctness]\nreference = "reference.py:same"\ncases = 20\n'
LEAKAGE = '[leakage]\nmodels = ["hw"]\ntraces = 1000\n'
CYCLES = "[cycles]\nbudget = 100\n"


class Project:
    def __init__(self, root):
        self.root, self.scenarios = root, root / "scenarios"
        self.scenarios.mkdir()
        self.write("code.S", SOURCE)
        self.write("reference.py", 'def same(x):\n    return {"out": x}\n')
        self.environment = os.environ | {"LEAKLINE_CACHE": str(root / "cache")}

    def write(self, name, text):
        (self.scenarios / name).write_text(text, encoding="utf-8")

    def edit(self, name, old, new):
        text = (self.scenarios / name).read_text(encoding="utf-8")
        assert old in text
        self.write(name, text.replace(old, new))

    def add(self, name, function="keep", keys="", tables=CORRECTNESS + LEAKAGE):
        self.write(f"{name}.toml", SCENARIO.format(function=function, keys=keys, tables=tables))

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [*COMMAND, *arguments], cwd=self.root, env=self.environment, **pipes | options
        )

    def leakline(self, *arguments):
        with self.start(*arguments) as process:
            out, errors = process.communicate(timeout=300)
        assert "Traceback" not in out + errors
        return subprocess.CompletedProcess(arguments, process.returncode, out, errors)

    def report(self, directory="leakline-out"):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        text = (self.root / directory / "report.json").read_text(encoding="utf-8")
        return json.loads(text, parse_constant=refuse)
