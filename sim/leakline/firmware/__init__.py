"""Boards, the cross-compiler and the ELF that it gives."""
