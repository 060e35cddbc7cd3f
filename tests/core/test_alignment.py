"""Callers' buffers may have any alignment.

A Cortex-M4 faults on a misaligned transfer of several words or of an FPU register. The emulators
let some of those pass, so the test looks at the instructions.
"""

import re

import capstone
import unicorn
from dilithium_py.ml_dsa import ML_DSA_44
from kyber_py.ml_kem import ML_KEM_512

from support.m4_core import BUFFERS, m4_core

NEEDS_ALIGNMENT = re.compile(r"ldm|stm|ldrd|strd|vld|vst")


def strict_accesses(function, *arguments):
    """The instructions that need alignment and touched a buffer, each of which is at 8n + 1."""
    core, places = m4_core(), set()

    def note(machine, _kind, address, *_):
        if address % 4:
            places.add(machine.reg_read(unicorn.arm_const.UC_ARM_REG_PC))

    kinds = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
    with core.hook(kinds, note, BUFFERS, BUFFERS + 0xFFFF):
        core.call(function, *arguments, skew=1)
    assert places
    decoder = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB)
    names = {next(decoder.disasm(core.read(place, 4), place)).mnemonic for place in places}
    return {name for name in names if NEEDS_ALIGNMENT.match(name)}


def assert_gives(outputs, function, before, after):
    buffers = [bytearray(len(each)) for each in outputs]
    assert strict_accesses(function, *before, *buffers, *after) == set()
    assert buffers == list(outputs)


def test_an_internal_kernel_that_needs_alignment_is_caught():
    assert strict_accesses("lk_mlkem_add_m4", bytearray(512), bytes(512))


def test_ml_kem():
    seed, message = bytes(range(64)), bytes(range(32))
    ek, dk = ML_KEM_512.key_derive(seed)
    key, c = ML_KEM_512._encaps_internal(ek, message)
    assert_gives((ek, dk), "lk_mlkem_keygen_from_seed", (512, 0), [seed])
    assert_gives((c, key), "lk_mlkem_encaps_internal", (512, 0), (ek, len(ek), message))
    assert_gives([key], "lk_mlkem_decaps", (512, 0), (c, len(c), dk, len(dk)))


def test_ml_dsa():
    seed, message = bytes(range(32)), bytes(range(200))
    pk, sk = ML_DSA_44.key_derive(seed)
    sig = ML_DSA_44._sign_internal(sk, message, seed)
    signed = message, len(message)
    assert_gives((pk, sk), "lk_mldsa_keygen_from_seed", (44, 0), [seed])
    assert_gives([sig], "lk_mldsa_sign_internal", (44, 0), (*signed, sk, len(sk), seed))
    assert_gives([], "lk_mldsa_verify_internal", (44, sig, len(sig), *signed, pk, len(pk)), [])
