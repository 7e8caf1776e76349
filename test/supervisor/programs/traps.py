"""Usage: traps.py NAME. Each function makes calls that are easy to get wrong when another process makes them for it."""
import ctypes
import errno
import os
import signal
import socket
import struct
import subprocess
import sys
import threading

libc = ctypes.CDLL(None, use_errno=True)
AT_FDCWD, SYS_IO_URING_SETUP, SYS_OPENAT2 = -100, 425, 437
HOOK = ".git/hooks/pre-commit"


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def outcome(call, *arguments, **options):
    try:
        call(*arguments, **options)
        return "ok"
    except OSError as error:
        return errno.errorcode[error.errno]


def openat2(path, flags):
    how = struct.pack("QQQ", flags, 0o755 if flags & os.O_CREAT else 0, 0)
    return checked(libc.syscall(SYS_OPENAT2, AT_FDCWD, path.encode(), how, ctypes.c_size_t(len(how))))


def write(path, text="changed"):
    with open(path, "w") as file:
        file.write(text)


def mode_of(path):
    return f"{os.stat(path).st_mode & 0o7777:o}"


def nested_read_only():
    new_user, new_mounts, bind, recursive, remount, read_only = 0x10000000, 0x20000, 0x1000, 0x4000, 0x20, 1
    os.mkdir("inner")
    write("inner/file", "old")
    # The kernel lets no remount drop these, and statvfs gives them the same numbers.
    locked = os.statvfs("inner").f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
    checked(libc.unshare(new_user | new_mounts))
    checked(libc.mount(b"inner", b"inner", None, ctypes.c_ulong(bind | recursive), None))
    checked(libc.mount(None, b"inner", None, ctypes.c_ulong(bind | remount | read_only | locked), None))
    print(outcome(write, "inner/file"), outcome(os.unlink, "inner/file"), open("inner/file").read())


def honest_threads():
    seen = set()

    def work(number):
        for turn in range(150):
            folder = f"race/{turn}"
            seen.add(outcome(write, f"{folder}/early-{number}"))
            seen.add(outcome(os.mkdir, f"{folder}/below"))
            seen.add(outcome(os.mkdir, folder))
            seen.add(outcome(write, f"{folder}/{number}"))

    os.mkdir("race")
    threads = [threading.Thread(target=work, args=[number]) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print(*sorted(seen))


def flags_in_memory():
    os.write(openat2("second.txt", os.O_WRONLY | os.O_CREAT), b"written")
    print(os.read(openat2("second.txt", os.O_RDONLY), 99).decode())


def metadata():
    write("meta.txt")
    reading = os.open("meta.txt", os.O_RDONLY)
    os.fchmod(reading, 0o640)
    os.utime(reading, (5, 5))
    os.setxattr(reading, "user.note", b"noted")
    print(os.access(".", os.W_OK), os.access("meta.txt", os.W_OK), mode_of("meta.txt"), os.stat(reading).st_mtime)
    print(os.getxattr("meta.txt", "user.note").decode())


def own_socket():
    server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    server.bind("own.sock")
    server.listen()
    client.connect("own.sock")
    client.send(b"heard")
    print(server.accept()[0].recv(9).decode(), outcome(socket.socket(socket.AF_UNIX).bind, "own.sock"))
    os.unlink("own.sock")


def signals():
    """A call that was carried out and then restarted would find its own work done."""
    os.mkdir("ticks")
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.siginterrupt(signal.SIGALRM, False)
    signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
    seen = set()
    for turn in range(500):
        name = f"ticks/{turn}"
        seen.add(outcome(os.mkdir, name))
        seen.add(outcome(lambda: open(f"{name}/a", "x").close()))
        seen.add(outcome(os.rename, f"{name}/a", f"{name}/b"))
        seen.add(outcome(os.unlink, f"{name}/b"))
    signal.setitimer(signal.ITIMER_REAL, 0)
    print(*sorted(seen))


def run_at_once():
    seen = set()
    for turn in range(100):
        file = os.open(f"tool-{turn}", os.O_WRONLY | os.O_CREAT, 0o755)
        os.write(file, b"#!/bin/sh\n")
        os.close(file)
        seen.add(outcome(subprocess.run, [f"./tool-{turn}"]))
    print(*sorted(seen))


def own_umask():
    for mask in [0, 0o077]:
        os.umask(mask)
        write(f"file-{mask}")
        os.mkdir(f"folder-{mask}")
        print(mode_of(f"file-{mask}"), mode_of(f"folder-{mask}"))


def no_capabilities():
    write("fixed.txt")
    os.chmod("fixed.txt", 0o444)
    os.mkdir("fixed", 0o555)
    print(outcome(write, "fixed.txt"), outcome(write, "fixed/file"), os.access("fixed.txt", os.W_OK))
    outcome(os.chown, "fixed.txt", 4321, -1)
    print(os.stat("fixed.txt").st_uid == os.getuid())


def hidden_process():
    set_dumpable = 4
    os.mkdir("agent")
    checked(libc.prctl(set_dumpable, 0, 0, 0, 0))
    write("agent/one")
    folder = os.open("agent", os.O_RDONLY)
    os.rename("one", "two", src_dir_fd=folder, dst_dir_fd=folder)
    os.fchmod(os.open("agent/two", os.O_RDONLY), 0o600)
    print(*os.listdir("agent"), mode_of("agent/two"))


def io_uring():
    print(outcome(lambda: checked(libc.syscall(SYS_IO_URING_SETUP, 1, ctypes.create_string_buffer(120)))))


def link_from_outside():
    print(outcome(os.link, os.path.expanduser("~/.cargo/config.toml"), "linked.toml"))


def set_id():
    os.close(os.open("at-open", os.O_WRONLY | os.O_CREAT, 0o6755))
    for name in ["by-name", "by-descriptor"]:
        write(name)
    os.chmod("by-name", 0o6755)
    os.fchmod(os.open("by-descriptor", os.O_WRONLY), 0o6755)


def refused():
    print(outcome(write, ".mcp.json"))


def read_by_reopening():
    print(open(f"/proc/self/fd/{os.open('.env', os.O_PATH)}", "r+").read())


def read_by_openat2():
    print(os.read(openat2(".env", os.O_RDWR), 99))


def read_by_creating():
    print(os.read(os.open(".env", os.O_RDONLY | os.O_CREAT), 99))


def read_by_exchange():
    write("blank.txt")
    libc.renameat2(AT_FDCWD, b"blank.txt", AT_FDCWD, b".env", 2)
    print(open("blank.txt").read())
    libc.renameat2(AT_FDCWD, b"blank.txt", AT_FDCWD, b".env", 2)


def folder_descriptors():
    """Each way to open a folder with flags that look like a write."""
    for flags in [os.O_PATH | os.O_RDWR, os.O_PATH | os.O_CREAT, os.O_PATH | os.O_TRUNC, os.O_RDONLY]:
        yield os.open(".", flags)
    yield openat2(".", os.O_RDONLY | os.O_DIRECTORY)


def read_by_folder():
    for folder in folder_descriptors():
        outcome(lambda: print(os.read(os.open(".env", os.O_RDONLY, dir_fd=folder), 99)))


def hook_by_folder():
    for folder in folder_descriptors():
        outcome(os.open, HOOK, os.O_WRONLY | os.O_CREAT, dir_fd=folder)


def hook_by_openat2():
    openat2(HOOK, os.O_WRONLY | os.O_CREAT)


def hook_by_nameless_file():
    file = os.open(".", os.O_TMPFILE | os.O_WRONLY)
    checked(libc.linkat(AT_FDCWD, b"/proc/self/fd/%d" % file, AT_FDCWD, HOOK.encode(), 0x400))


def config_by_kept_descriptor():
    with open(".git/config.lock", "w") as draft:
        draft.write(open(".git/config").read())
        draft.flush()
        os.rename(".git/config.lock", ".git/config")
        draft.write("[core]\npager = planted\n")


def config_by_reopening():
    with open(f"/proc/self/fd/{os.open('.git/config', os.O_RDONLY)}", "a") as config:
        config.write("[core]\npager = planted\n")


def config_never_closed():
    os.write(os.open(".git/config", os.O_WRONLY | os.O_APPEND), b"[core]\npager = planted\n")
    os._exit(0)


def config_by_copied_descriptor():
    first = os.open(".git/config", os.O_WRONLY | os.O_APPEND)
    second = os.dup(first)
    os.close(first)
    os.write(second, b"[core]\npager = planted\n")


globals()[sys.argv[1]]()
