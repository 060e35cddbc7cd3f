"""Runs the M4 build of ML-KEM in plain Unicorn, where a test can watch its accesses and stack."""

import functools
import random
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const

from support.host_core import CORE, run

FLASH, RAM, SIZE, RNG = 0x08000000, 0x20000000, 0x20000, 0x50060800
BUFFERS, STACK, STACK_TOP = RAM + 0x1000, RAM + 0x1C000, RAM + SIZE - 64
RETURN = FLASH + SIZE - 4
FLAGS = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-nostartfiles"]
PRESERVED = [arm_const.UC_ARM_REG_R0 + n for n in range(4, 12)]


@functools.cache
def _program():
    with tempfile.TemporaryDirectory() as build:
        program = Path(build, "program.elf")
        run(["make", "-s", "-C", CORE, f"BUILD={build}", "FAMILIES=mlkem shuffle", "m4"])
        placement = f"-Wl,-Ttext={FLASH:#x},-Tdata={RAM:#x},-e,lk_wipe"
        archive = f"-Wl,--whole-archive,{build}/m4/liblk.a,--no-whole-archive"
        run(["arm-none-eabi-gcc", *FLAGS, placement, archive, "-o", program])
        with program.open("rb") as file:
            elf = ELFFile(file)
            segments = [(each["p_vaddr"], each.data()) for each in elf.iter_segments("PT_LOAD")]
            symbols = elf.get_section_by_name(".symtab").iter_symbols()
            return segments, {each.name: each["st_value"] for each in symbols}


class Machine:
    """`source` gives the generator's next word; `drawn` lists those of the latest call."""

    def __init__(self, seed=0):
        self.source = functools.partial(random.Random(seed).getrandbits, 32)
        self.drawn = []
        segments, self.symbols = _program()
        self.engine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.engine.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
        self.engine.mem_map(FLASH, SIZE)
        self.engine.mem_map(RAM, SIZE)
        self.engine.mmio_map(RNG, 0x400, self._read_generator, None, None, None)
        for address, data in segments:
            self.engine.mem_write(address, data)

    def call(self, function, *arguments):
        """Arrays and bytearrays are updated in place, and the first lies at BUFFERS.

        A tuple is a struct of words and pointers.
        """
        self.drawn, self._free, self._buffers = [], BUFFERS, []
        words = [self._word(argument) for argument in arguments]
        for register, word in enumerate(words[:4], arm_const.UC_ARM_REG_R0):
            self.engine.reg_write(register, word)
        self.engine.mem_write(STACK_TOP, np.array(words[4:], "<u4").tobytes())
        for register in PRESERVED:
            self.engine.reg_write(register, register)
        self.engine.reg_write(arm_const.UC_ARM_REG_SP, STACK_TOP)
        self.engine.reg_write(arm_const.UC_ARM_REG_LR, RETURN | 1)
        self.engine.emu_start(self.symbols[function], RETURN)
        assert self.engine.reg_read(arm_const.UC_ARM_REG_PC) == RETURN
        assert self.engine.reg_read(arm_const.UC_ARM_REG_SP) == STACK_TOP
        assert [self.engine.reg_read(register) for register in PRESERVED] == PRESERVED
        for address, view in self._buffers:
            assert not any(self.engine.mem_read(address + view.nbytes, 8)), "wrote past a buffer"
            if not view.readonly:
                view[:] = self.engine.mem_read(address, view.nbytes)
        return self.engine.reg_read(arm_const.UC_ARM_REG_R0)

    def dead_stack(self):
        return bytes(self.engine.mem_read(STACK, STACK_TOP - STACK))

    @contextmanager
    def hook(self, kind, callback, begin=1, end=0):
        handle = self.engine.hook_add(kind, callback, begin=begin, end=end)
        self.engine.ctl_flush_tb()  # code that is already translated would miss it
        yield
        self.engine.hook_del(handle)

    def on_entry(self, function, callback):
        address = self.symbols[function] & ~1
        return self.hook(unicorn.UC_HOOK_CODE, lambda *_: callback(), address, address)

    def _word(self, argument):
        if isinstance(argument, int):
            return argument
        if isinstance(argument, tuple):
            argument = np.array([self._word(member) for member in argument], "<u4")
        view, address = memoryview(argument).cast("B"), self._free
        self.engine.mem_write(address, view.tobytes() + bytes(8))
        self._buffers.append((address, view))
        self._free += (view.nbytes + 15) & ~7
        return address

    def _read_generator(self, _, offset, *__):
        if offset != 8:
            return 1  # ready
        self.drawn.append(self.source())
        return self.drawn[-1]
