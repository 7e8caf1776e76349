"""Runs a program under a seccomp filter that has a listener and stops nothing.

The kernel then answers EBUSY to a second listener, as it does on WSL 2 with mirrored networking.
"""
import ctypes
import os
import platform
import select
import socket
import struct
import sys

SECCOMP = {"x86_64": 317, "aarch64": 277}[platform.machine()]
NO_NEW_PRIVS, SET_MODE_FILTER, NEW_LISTENER = 38, 1, 8

ours, holders = socket.socketpair()
if os.fork() == 0:
    # Keeps the listener open until the filter's last process has ended, which may be the resident.
    ours.close()
    os.closerange(0, 3)
    waiting = select.poll()
    waiting.register(socket.recv_fds(holders, 1, 1)[1][0], select.POLLHUP)
    waiting.poll()
    os._exit(0)

libc = ctypes.CDLL(None, use_errno=True)
allow = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0x7FFF0000))
libc.prctl(NO_NEW_PRIVS, 1, 0, 0, 0)
listener = libc.syscall(SECCOMP, SET_MODE_FILTER, NEW_LISTENER, struct.pack("HP", 1, ctypes.addressof(allow)))
if listener < 0:
    sys.exit(f"seccomp: {os.strerror(ctypes.get_errno())}")
socket.send_fds(ours, [b"."], [listener])
os.execvp(sys.argv[1], sys.argv[1:])
