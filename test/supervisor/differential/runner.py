"""Usage: runner.py plant|run|describe. Works on the sequences of plan.json, each in its own subtree of work/."""
import ctypes
import errno
import fcntl
import hashlib
import json
import os
import stat
import struct
import sys
import threading

libc = ctypes.CDLL(None, use_errno=True)
WORK = os.path.join(os.getcwdb(), b"work")
AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR, AT_EACCESS, AT_SYMLINK_FOLLOW = -100, 0x100, 0x200, 0x200, 0x400
SYS_OPENAT2, CLONE_FS, CLOSED = 437, 0x200, 999
SPECIAL_TIMES = {"now": (1 << 30) - 1, "omit": (1 << 30) - 2}
PLANTED_TIME, LATEST_SET_TIME = 50_000_000, 1_200_000_000


class LeavesSubtree(Exception):
    """The call is not made: nothing guards the control, so its paths must stay in the subtree."""


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def summary(stats):
    size = stats.st_size if stat.S_ISREG(stats.st_mode) else "-"
    time = stats.st_mtime_ns if stats.st_mtime < LATEST_SET_TIME else "recent"
    return f"{stat.filemode(stats.st_mode)} links={stats.st_nlink} size={size} modified={time}"


def timespecs(times):
    parts = [(0, SPECIAL_TIMES[time]) if time in SPECIAL_TIMES else (time, 123) for time in times or []]
    return times and b"".join(struct.pack("qq", *part) for part in parts)


class Sequence:
    """Has a method for each call that generate.ts names."""

    def __init__(self, name):
        self.top = os.path.join(WORK, name.encode())
        self.slots = {}

    def run(self, calls):
        os.chdir(self.top)
        os.umask(0o022)
        results = []
        for name, *arguments in calls:
            try:
                results.append(f"ok {getattr(self, name)(*arguments) or ''}".strip())
            except OSError as error:
                results.append(errno.errorcode[error.errno])
            except LeavesSubtree:
                results.append("not made")
        for slot in list(self.slots):
            self.close(slot)
        return results

    def fd(self, slot):
        return self.slots.get(slot, CLOSED)

    def text(self, place):
        path = place["path"].encode("latin1")
        return self.top + b"/" + path if "top" in place else path

    def require_inside(self, folder, path, links=0):
        """Lets the kernel find each folder. Where it cannot, the call itself will fail there too."""
        parent, name = os.path.split(path.rstrip(b"/"))
        if name == b"..":
            parent, name = path, b"."
        try:
            found = checked(libc.openat(folder, parent or b".", os.O_PATH | os.O_DIRECTORY))
        except OSError:
            return
        try:
            where = os.readlink(b"/proc/self/fd/%d" % found)
            if not (where + b"/").startswith(self.top + b"/"):
                raise LeavesSubtree
            try:
                target = os.readlink(name, dir_fd=found)
            except OSError:
                return
            if links <= 40:
                self.require_inside(found, target, links + 1)
        finally:
            os.close(found)

    def at(self, place):
        """A place as the folder and path of an *at call."""
        slot, path = place.get("at", place.get("proc")), self.text(place)
        folder = AT_FDCWD if slot is None else self.fd(slot)
        self.require_inside(folder, path)
        if "proc" in place:
            return AT_FDCWD, b"/proc/self/fd/%d" % folder + (path and b"/" + path)
        return folder, path

    def path(self, place):
        """The same for a call that has no *at form, or a slot's descriptor."""
        if isinstance(place, int):
            return self.fd(place)
        return self.at({"proc" if key == "at" else key: value for key, value in place.items()})[1]

    def either(self, place, plain, at_form, *arguments, at_flags=()):
        """Takes the older call where it can, since each has its own number."""
        folder, path = self.at(place)
        if folder == AT_FDCWD:
            checked(plain(path, *arguments))
        else:
            checked(at_form(folder, path, *arguments, *at_flags))

    def is_fifo(self, folder, path):
        try:
            return stat.S_ISFIFO(os.stat(path, dir_fd=None if folder == AT_FDCWD else folder).st_mode)
        except OSError:
            return False

    def flags(self, names, folder, path):
        return sum(getattr(os, name) for name in names) | (os.O_NONBLOCK if self.is_fifo(folder, path) else 0)

    def keep(self, slot, opened):
        checked(opened)
        self.close(slot)
        self.slots[slot] = opened
        flags = fcntl.fcntl(opened, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND | os.O_NONBLOCK | os.O_DSYNC)
        return f"{summary(os.fstat(opened))} flags={flags:o} inherited={os.get_inheritable(opened)}"

    def open(self, slot, place, names, mode):
        folder, path = self.at(place)
        return self.keep(slot, libc.openat(folder, path, self.flags(names, folder, path), mode))

    def openat2(self, slot, place, names, mode):
        folder, path = self.at(place)
        how = struct.pack("QQQ", self.flags(names, folder, path), mode if "O_CREAT" in names else 0, 0)
        return self.keep(slot, libc.syscall(SYS_OPENAT2, folder, path, how, ctypes.c_size_t(len(how))))

    def creat(self, slot, place, mode):
        path = self.path(place)
        return "would wait" if self.is_fifo(AT_FDCWD, path) else self.keep(slot, libc.creat(path, mode))

    def close(self, slot):
        if slot in self.slots:
            os.close(self.slots.pop(slot))

    def write(self, slot, data):
        return os.write(self.fd(slot), data.encode())

    def read(self, slot):
        return os.read(self.fd(slot), 24)

    def ftruncate(self, slot, size):
        os.ftruncate(self.fd(slot), size)

    def truncate(self, place, size):
        os.truncate(self.path(place), size)

    def mkdir(self, place, mode):
        self.either(place, libc.mkdir, libc.mkdirat, mode)

    def rmdir(self, place):
        self.either(place, libc.rmdir, libc.unlinkat, at_flags=[AT_REMOVEDIR])

    def unlink(self, place):
        self.either(place, libc.unlink, libc.unlinkat, at_flags=[0])

    def rename(self, source, target):
        old, new = self.at(source), self.at(target)
        checked(libc.rename(old[1], new[1]) if old[0] == new[0] == AT_FDCWD else libc.renameat(*old, *new))

    def renameat2(self, source, target, flags):
        checked(libc.renameat2(*self.at(source), *self.at(target), flags))

    def link(self, source, target, follow):
        old, new = self.at(source), self.at(target)
        if old[0] == new[0] == AT_FDCWD and not follow:
            checked(libc.link(old[1], new[1]))
        else:
            checked(libc.linkat(*old, *new, AT_SYMLINK_FOLLOW if follow else 0))

    def symlink(self, target, place):
        folder, path = self.at(place)
        text = self.text(target)
        checked(libc.symlink(text, path) if folder == AT_FDCWD else libc.symlinkat(text, folder, path))

    def chmod(self, place, mode):
        self.either(place, libc.chmod, libc.fchmodat, mode, at_flags=[0])

    def fchmod(self, slot, mode):
        os.fchmod(self.fd(slot), mode)

    def chown(self, place, with_group, follow):
        owner = os.getuid(), os.getgid() if with_group else -1
        plain, flags = (libc.chown, 0) if follow else (libc.lchown, AT_SYMLINK_NOFOLLOW)
        self.either(place, plain, libc.fchownat, *owner, at_flags=[flags])

    def fchown(self, slot):
        os.fchown(self.fd(slot), os.getuid(), os.getgid())

    def utimes(self, place, times, follow):
        checked(libc.utimensat(*self.at(place), timespecs(times), 0 if follow else AT_SYMLINK_NOFOLLOW))

    def futimes(self, slot, times):
        checked(libc.futimens(self.fd(slot), timespecs(times)))

    def setxattr(self, place, name, value, flags, follow):
        os.setxattr(self.path(place), name, value.encode(), flags, follow_symlinks=follow or isinstance(place, int))

    def removexattr(self, place, name, follow):
        os.removexattr(self.path(place), name, follow_symlinks=follow or isinstance(place, int))

    def mkfifo(self, place, mode):
        self.either(place, libc.mkfifo, libc.mkfifoat, mode)

    def access(self, place, mode, effective, follow):
        flags = (AT_EACCESS if effective else 0) | (0 if follow else AT_SYMLINK_NOFOLLOW)
        if flags:
            checked(libc.faccessat(*self.at(place), mode, flags))
        else:
            self.either(place, libc.access, libc.faccessat, mode, at_flags=[0])

    def stat(self, place, follow):
        stats = os.stat(self.path(place), follow_symlinks=follow)
        # A name in /proc is a link of the process's own.
        return "link" if stat.S_ISLNK(stats.st_mode) else summary(stats)

    def chdir(self, place):
        os.chdir(self.path(place))

    def umask(self, mask):
        os.umask(mask)


def plant(name):
    top = Sequence(name).top
    os.makedirs(top)
    os.chdir(top)
    for folder in ["d", "d/e", "empty", "locked"]:
        os.mkdir(folder)
    for path in [b"a", b"b", b"fixed", b"d/a", b"d/e/b", b"locked/a", b"caf\xe9"]:
        with open(path, "wb") as file:
            file.write(b"the old text of " + path)
    for link, target in {"to-a": "a", "to-d": "d", "loop": "loop", "dangling": "y", "absolute": top + b"/d"}.items():
        os.symlink(target, link)
    os.link("b", "twin")
    os.mkfifo("pipe")
    try:
        os.setxattr("a", "user.one", b"old")
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
    os.chmod("fixed", 0o444)
    os.chmod("locked", 0o555)
    for folder, folders, files in os.walk(b"."):
        for entry in [b".", *folders, *files]:
            os.utime(os.path.join(folder, entry), (PLANTED_TIME, PLANTED_TIME), follow_symlinks=False)


def describe(path, inodes):
    """Lines for a tree. It opens up each entry that it has noted, so that the tree can be read and removed."""
    stats = os.lstat(path)
    first_name, mode = inodes.setdefault(stats.st_ino, (path, summary(stats)))
    line = f"{path!r} {mode} owner={stats.st_uid}:{stats.st_gid}"
    if first_name != path:
        return [f"{line} same as {first_name!r}"]
    if stat.S_ISLNK(stats.st_mode):
        return [f"{line} -> {os.readlink(path).replace(WORK, b'WORK')!r}"]
    os.chmod(path, 0o700)
    line += "".join(f" {name}={os.getxattr(path, name)!r}" for name in sorted(os.listxattr(path)))
    if stat.S_ISREG(stats.st_mode):
        with open(path, "rb") as file:
            content = file.read()
        line += f" {content[:24]!r} {hashlib.sha256(content).hexdigest()[:8]}"
    names = sorted(os.listdir(path)) if stat.S_ISDIR(stats.st_mode) else []
    return [line, *(below for name in names for below in describe(path + b"/" + name, inodes))]


def run_alone(sequences, results):
    for sequence in sequences:
        results[sequence["id"]] = Sequence(sequence["id"]).run(sequence["calls"])


def run_in_threads(sequences, results):
    def work(sequence):
        checked(libc.unshare(CLONE_FS))  # a working folder and umask of its own
        run_alone([sequence], results)

    threads = [threading.Thread(target=work, args=[sequence]) for sequence in sequences]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def run_in_processes(sequences, results):
    children = []
    for sequence in sequences:
        reader, writer = os.pipe()
        pid = os.fork()
        if pid == 0:
            own = {}
            run_alone([sequence], own)
            with open(writer, "w") as pipe:
                json.dump(own, pipe)
            os._exit(0)
        os.close(writer)
        children.append((pid, reader))
    for pid, reader in children:
        with open(reader) as pipe:
            results.update(json.load(pipe))
        os.waitpid(pid, 0)


def main(task):
    with open("plan.json") as plan:
        batches = json.load(plan)
    names = [sequence["id"] for batch in batches for sequence in batch["sequences"]]
    results = {}
    if task == "plant":
        for name in names:
            plant(name)
    elif task == "describe":
        results = {name: describe(b"work/" + name.encode(), {}) for name in names}
    else:
        manners = {"alone": run_alone, "threads": run_in_threads, "processes": run_in_processes}
        for batch in batches:
            manners[batch["manner"]](batch["sequences"], results)
    json.dump(results, sys.stdout)


main(sys.argv[1])
