"""Source lines from DWARF. A compilation unit is read only when an address in it is asked for."""

import bisect
import io
import os
import threading
from functools import cached_property
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from leakline.paths import shown

Row = tuple[int, int, Path, int]  # [start, end), file, line

_LOCK = threading.Lock()
# The linker moves what it discarded to address 0 or 1, where only a vector table can be.
_DISCARDED = 1


class Lines:
    def __init__(self, image: bytes, directory: Path) -> None:
        self._image = image
        self._directory = directory
        self._rows: dict[int, list[Row]] = {}

    def __reduce__(self) -> tuple[type["Lines"], tuple[bytes, Path]]:
        return Lines, (self._image, self._directory)

    def at(self, address: int) -> tuple[str, int] | None:
        with _LOCK:
            try:
                row = self._row_at(address)
            except Exception:  # Damaged DWARF raises anything, and costs a finding only its line.
                return None
        return (shown(row[2]), row[3]) if row else None

    def _row_at(self, address: int) -> Row | None:
        units = [unit for start, end, unit in self._ranges if start <= address < end]
        for unit in units or self._units_without_ranges:
            if unit not in self._rows:
                self._rows[unit] = sorted(self._read_unit(unit), key=lambda row: row[0])
            rows = self._rows[unit]
            index = bisect.bisect_right(rows, address, key=lambda row: row[0]) - 1
            if index >= 0 and address < rows[index][1]:
                return rows[index]
        return None

    @cached_property
    def _dwarf(self) -> Any:
        return ELFFile(io.BytesIO(self._image)).get_dwarf_info(False, follow_links=False)

    @cached_property
    def _ranges(self) -> list[tuple[int, int, int]]:
        table = self._dwarf.get_aranges()
        entries = [e for e in table.entries if e.begin_addr > _DISCARDED] if table else []
        return [(e.begin_addr, e.begin_addr + e.length, e.info_offset) for e in entries]

    @cached_property
    def _units_without_ranges(self) -> list[int]:
        listed = {unit for _, _, unit in self._ranges}
        return [unit.cu_offset for unit in self._dwarf.iter_CUs() if unit.cu_offset not in listed]

    def _read_unit(self, offset: int) -> list[Row]:
        unit = self._dwarf.get_CU_at(offset)
        program = self._dwarf.line_program_for_CU(unit)
        if program is None:
            return []
        files = self._files(unit, program)
        rows = []
        previous = None
        discarded = False
        for state in (entry.state for entry in program.get_entries() if entry.state):
            if previous is None:
                discarded = state.address <= _DISCARDED
            elif not discarded and previous.line and previous.address < state.address:
                rows.append((previous.address, state.address, files[previous.file], previous.line))
            previous = None if state.end_sequence else state
        return rows

    def _files(self, unit: Any, program: Any) -> dict[int, Path]:
        def path(name: bytes) -> Path:
            return Path(os.fsdecode(name).replace("\\", "/"))

        compiled_in = unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
        base = self._directory / path(compiled_in.value if compiled_in else b"")
        first = 0 if program["version"] >= 5 else 1
        folders = dict(enumerate(map(path, program["include_directory"]), first))
        return {
            number: base / folders.get(entry.dir_index, "") / path(entry.name)
            for number, entry in enumerate(program["file_entry"], first)
        }


def without_file_names(debug_line: bytes) -> bytes:
    """The line programs of .debug_line without their headers, which hold paths."""
    programs = []
    start = 0
    while start + 12 <= len(debug_line):
        end = start + 4 + int.from_bytes(debug_line[start : start + 4], "little")
        field = start + (8 if debug_line[start + 4] >= 5 else 6)
        header_length = int.from_bytes(debug_line[field : field + 4], "little")
        programs.append(debug_line[field + 4 + header_length : end])
        start = end
    return b"".join(programs)
