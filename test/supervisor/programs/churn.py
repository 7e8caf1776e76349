"""After a line of input, destroys each file of notes/ and prints its number. Ends with the end of its input."""
import os
import sys


def write(path):
    with open(path, "w") as file:
        file.write("new")


def replace(path):
    write(f"{path}.new")
    os.rename(f"{path}.new", path)


def move_and_overwrite(path):
    os.rename(path, f"{path}.moved")
    write(f"{path}.moved")


def delete_and_make_again(path):
    os.unlink(path)
    write(path)


def move_folder_and_delete(path):
    folder, name = os.path.split(path)
    os.rename(folder, f"{folder}.moved")
    os.unlink(f"{folder}.moved/{name}")


WAYS = [write, replace, os.unlink, move_and_overwrite, delete_and_make_again, lambda path: os.truncate(path, 1)]
PER_FOLDER = 20

print("ready", flush=True)
sys.stdin.readline()
for number in range(int(sys.argv[1])):
    way = move_folder_and_delete if number % PER_FOLDER == PER_FOLDER - 1 else WAYS[number % len(WAYS)]
    try:
        way(f"notes/{number // PER_FOLDER}/{number}")
    except OSError as error:
        print(error, file=sys.stderr)
    print(number, flush=True)
sys.stdin.read()
