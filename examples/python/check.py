import json, subprocess

ambit = subprocess.Popen(["ambit", "check", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

def check(op, target):
    print(json.dumps({"op": op, "target": target}), file=ambit.stdin, flush=True)
    return json.loads(ambit.stdout.readline())

for call in [("read", "README.md"), ("delete", "src"), ("network", "example.com")]:
    print(*call, check(*call)["verdict"])
