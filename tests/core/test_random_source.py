"""The default random sources: the STM32 driver against a model of the device, and the host's."""

import ctypes

import pytest
import unicorn
from unicorn import arm_const

from support.host_core import CORE, ERROR_RANDOM, INCLUDES, OK, run

FLASH, RAM, RNG = 0x08000000, 0x20000000, 0x50060800
CR, SR, DR = 0, 4, 8
RNGEN, DRDY, CECS, SECS, CEIS, SEIS = 0x04, 0x01, 0x02, 0x04, 0x20, 0x40
POLLS = 50


class Device:
    """Serves 1, 2, 3..., each after `delay` reads of SR. Raises `error` after `good` words."""

    def __init__(self, delay=0, error=0, good=0, control=0):
        self.delay, self.error, self.good, self.control = delay, error, good, control
        self.served = self.polls = self.waited = self.restarts = 0

    def read(self, _, offset, *__):
        if offset == CR:
            return self.control
        if offset == DR:
            self.served += 1
            self.waited = 0
            return self.served
        self.polls += 1
        self.waited += 1
        ready = self.control & RNGEN and self.waited > self.delay
        return (DRDY if ready else 0) | (self.error if self.served >= self.good else 0)

    def write(self, _, offset, size, value, __):
        if offset == SR:
            self.error &= value | CECS | SECS
        elif offset == CR:
            if self.control & RNGEN and not value & RNGEN:
                self.restarts += 1
                self.error &= ~SECS
            self.control = value


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    directory = tmp_path_factory.mktemp("driver")
    source, code = CORE / "src/common/random_source_m4.S", directory / "driver.o"
    flags = ["-mcpu=cortex-m4", f"-DLK_STM32_RNG_POLLS={POLLS}", *INCLUDES]
    run(["arm-none-eabi-gcc", *flags, "-c", source, "-o", code])
    run(["arm-none-eabi-objcopy", "-O", "binary", "-j", ".text.lk_random_fill", code])
    return code.read_bytes()


def fill(driver, device, count):
    engine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    engine.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
    engine.mem_map(FLASH, 0x1000)
    engine.mem_map(RAM, 0x1000)
    engine.mem_write(FLASH, driver)
    engine.mmio_map(RNG, 0x400, device.read, None, device.write, None)
    end = FLASH + 0x800
    engine.reg_write(arm_const.UC_ARM_REG_R0, RAM)
    engine.reg_write(arm_const.UC_ARM_REG_R1, count)
    engine.reg_write(arm_const.UC_ARM_REG_LR, end | 1)
    engine.emu_start(FLASH | 1, end, count=100_000)
    assert engine.reg_read(arm_const.UC_ARM_REG_PC) == end
    status = ctypes.c_int32(engine.reg_read(arm_const.UC_ARM_REG_R0)).value
    return status, list(memoryview(engine.mem_read(RAM, 4 * count + 4)).cast("I"))


@pytest.mark.parametrize("delay", [0, 1, POLLS - 1])
@pytest.mark.parametrize("count", [0, 1, 5])
def test_the_driver_starts_the_device_and_waits_for_each_word(driver, delay, count):
    assert fill(driver, Device(delay), count) == (OK, [*range(1, count + 1), 0])


def test_the_driver_keeps_the_other_control_bits(driver):
    device = Device(control=0x08, error=SEIS, good=1)
    fill(driver, device, 2)
    assert device.control == 0x08 | RNGEN


def test_the_wait_is_bounded(driver):
    device = Device(delay=10**9)
    assert fill(driver, device, 3) == (ERROR_RANDOM, [0] * 4)
    assert device.polls == POLLS + 1


@pytest.mark.parametrize("error", [CECS, SECS, CEIS, SEIS])
def test_no_word_is_taken_while_an_error_shows(driver, error):
    assert fill(driver, Device(error=error, good=2), 4) == (ERROR_RANDOM, [1, 2, 0, 0, 0])


def test_the_call_after_a_seed_error_succeeds_without_the_suspect_word(driver):
    device = Device(error=SECS | SEIS, good=1)
    assert fill(driver, device, 2)[0] == ERROR_RANDOM
    assert device.restarts == 1
    assert fill(driver, device, 2) == (OK, [3, 4, 0])


def test_the_host_source_fills_exactly_its_words(tmp_path):
    library = tmp_path / "source.so"
    run(
        [
            "cc",
            "-shared",
            "-fPIC",
            *INCLUDES,
            CORE / "src/common/random_source_host.c",
            "-o",
            library,
        ]
    )
    words = (ctypes.c_uint64 * 1001)()
    assert ctypes.CDLL(library).lk_random_fill(words, ctypes.c_size_t(2000)) == OK
    assert len(set(words)) == 1001 and words[1000] == 0
