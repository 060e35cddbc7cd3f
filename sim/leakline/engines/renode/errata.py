"""Valid instructions that Renode 1.16.1 gets wrong, as random encodings in both emulators show."""

import re

# By disassembly, which may have a condition after the mnemonic.
_ERRATA = {
    r"(usub16|[su]asx|[su]sax)": "sets wrong GE flags for",
    r"(uhadd8|uhsub8)": "gives wrong results for",
    r"(mrs|msr)\w* .*psr": "mishandles the GE flags in",
    r"stm\w* (r\d)!, \{\1\b": "does not write the base back in",
    r"mov\w*\.w \w+, sp$": "faults on",
}


def erratum_of(instruction: str) -> str | None:
    """What Renode does wrong with an instruction, in words, if anything is known."""
    for pattern, fault in _ERRATA.items():
        if re.match(pattern, instruction):
            return f"Renode {fault} `{instruction}`"
    return None
