"""Run a program on x86-64 Linux, and note which of its functions it enters.

    python tracer.py TRAPS ENTERED PROGRAM [ARGUMENT...]

The first byte of each function in PROGRAM is a breakpoint. TRAPS is JSON that gives, for each such
address, the byte that belongs there. Each address that is reached is appended to ENTERED, with the
first argument of the process that reached it.
"""

from __future__ import annotations

import ctypes
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

TRACE_ME, CONTINUE, GET_REGISTERS, SET_REGISTERS, SET_OPTIONS = 0, 7, 12, 13, 0x4200
FOLLOW_FORKS_THREADS_AND_EXECS, KILL_ON_EXIT = 0x1E, 0x100000
WAIT_FOR_THREADS_TOO = 0x40000000
REGISTER_COUNT, INSTRUCTION_POINTER = 27, 16

ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]


def step_back(thread: int, traps: dict[str, int]) -> int | None:
    """Take out the breakpoint at which the thread stands, if any, and return its address."""
    registers = (ctypes.c_uint64 * REGISTER_COUNT)()
    ptrace(GET_REGISTERS, thread, None, registers)
    registers[INSTRUCTION_POINTER] -= 1
    with Path(f"/proc/{thread}/maps").open() as maps:
        base = int(maps.readline().partition("-")[0], 16)
    address: int = registers[INSTRUCTION_POINTER] - base
    if str(address) not in traps:
        return None
    with Path(f"/proc/{thread}/mem").open("wb", buffering=0) as memory:
        os.pwrite(memory.fileno(), bytes([traps[str(address)]]), base + address)
    ptrace(SET_REGISTERS, thread, None, registers)
    return address


def main(traps_file: str, entered_file: str, *command: str) -> int:
    traps = json.loads(Path(traps_file).read_text())
    first = os.fork()
    if not first:
        ptrace(TRACE_ME, 0, None, None)
        os.execv(command[0], command)
    os.waitpid(first, 0)
    ptrace(SET_OPTIONS, first, None, FOLLOW_FORKS_THREADS_AND_EXECS | KILL_ON_EXIT)
    ptrace(CONTINUE, first, None, None)
    with Path(entered_file).open("a", buffering=1) as entered:
        while True:
            thread, status = os.waitpid(-1, WAIT_FOR_THREADS_TOO)
            if not os.WIFSTOPPED(status):
                if thread == first:
                    return os.waitstatus_to_exitcode(status)
                continue
            cause = os.WSTOPSIG(status)
            is_event = status >> 16 != 0
            if cause == signal.SIGTRAP and not is_event:
                with suppress(
                    OSError, LookupError, ValueError
                ):  # The thread may just have been killed.
                    if address := step_back(thread, traps):
                        words = Path(f"/proc/{thread}/cmdline").read_text().split("\0")
                        print(address, words[1], file=entered)
            passed_on = 0 if cause in (signal.SIGTRAP, signal.SIGSTOP) else cause
            ptrace(CONTINUE, thread, None, passed_on)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
