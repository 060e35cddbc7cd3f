"""Small assembly routines as requests to Renode, and plain Python Unicorn to compare it with."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import unicorn
from unicorn import arm_const

from leakline.engines.renode import Request, find_renode
from leakline.firmware.board import Board
from leakline.firmware.call import Call

FLASH, RAM, CCM, CLOCKS, RNG = 0x08000000, 0x20000000, 0x10000000, 0x40023800, 0x50060800
KECCAK = 0x50061000
RETURN = FLASH + 0xFFF0
BOARD = Board(
    name="test",
    regions=[
        {"name": "flash", "kind": "flash", "address": FLASH, "size": 0x10000},
        {"name": "ram", "kind": "ram", "address": RAM, "size": 0x8000},
        {"name": "ccm", "kind": "ram", "address": CCM, "size": 0x1000},
        {"name": "clocks", "kind": "registers", "address": CLOCKS, "size": 0x400},
        {"name": "scs", "kind": "registers", "address": 0xE000E000, "size": 0x1000},
    ],
    rng={"address": RNG, "cycles_per_word": 40},
    keccak={"address": KECCAK, "cycles": 24},
)

needs_renode = pytest.mark.skipif(
    find_renode() is None, reason="Renode is not installed; `leakline setup` installs it"
)


def assemble(source, directory):
    prologue = ".syntax unified; .cpu cortex-m4; .fpu fpv4-sp-d16; .thumb\n"
    elf, binary = directory / "code.o", directory / "code.bin"
    subprocess.run(
        ["arm-none-eabi-as", "-o", elf], input=prologue + source + "\n", text=True, check=True
    )
    subprocess.run(["arm-none-eabi-objcopy", "-O", "binary", elf, binary], check=True)
    return binary.read_bytes()


def words(values):
    return np.array(list(values), np.uint32)


def request_for(code, inputs=None, outputs=(0,), random_words=(), limit=100_000, traced=True):
    inputs = inputs or {}
    call = Call(
        entry=FLASH,
        return_address=RETURN,
        stack_pointer=RAM + 0x8000,
        stack_limit=RAM + 0x4000,
        constants={1: RAM},
        inputs=words(inputs),
        secret_bytes=np.zeros(len(inputs), np.uint8),
        outputs=words(outputs),
        writable=((RAM, RAM + 0x8000),),
    )
    segments = ((FLASH, code), (RETURN, b"\xfe\xe7"))
    return Request(
        BOARD, segments, call, words(inputs.values()), words(random_words), limit, traced
    )


@dataclass
class UnicornRun:
    outputs: list[int]
    path: list[int]  # without the instructions that IT skipped


def run_in_unicorn(request):
    engine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    engine.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
    for region in request.board.regions:
        engine.mem_map(region.address, region.size)
    for address, data in request.segments:
        engine.mem_write(address, data)
    stream = iter(request.random_words.tolist())
    engine.mmio_map(RNG, 0x400, lambda _, at, *__: next(stream) if at == 8 else 1, None, None, None)

    def register(location):
        if location < 16:
            return getattr(arm_const, f"UC_ARM_REG_R{location}")
        return arm_const.UC_ARM_REG_S0 + location - 16

    call = request.call
    given = dict(zip(call.inputs.tolist(), request.inputs.tolist(), strict=True))
    for at, word in (call.constants | given | {13: call.stack_pointer, 14: RETURN | 1}).items():
        if at < 64:
            engine.reg_write(register(at), word)
        else:
            engine.mem_write(at, word.to_bytes(4, "little"))
    engine.reg_write(arm_const.UC_ARM_REG_APSR_NZCV, 0)
    path = []
    engine.hook_add(unicorn.UC_HOOK_CODE, lambda _, address, *__: path.append(address))
    engine.emu_start(call.entry | 1, RETURN)
    outputs = [
        engine.reg_read(register(at))
        if at < 64
        else int.from_bytes(engine.mem_read(at, 4), "little")
        for at in call.outputs.tolist()
    ]
    return UnicornRun(outputs, path)


def wait_until_gone(pid):
    """Whether the process ends within half a minute. A zombie that nobody collects has ended."""
    for _ in range(600):
        try:
            os.kill(pid, 0)
            if Path("/proc/self").exists() and ") Z " in Path(f"/proc/{pid}/stat").read_text():
                return True
        except (ProcessLookupError, FileNotFoundError):
            return True
        time.sleep(0.05)
    return False


def write_program(directory, name, body):
    """A shell script that stands in for a tool."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / name).write_text(f"#!/bin/sh\n{body}\n")
    (directory / name).chmod(0o755)
