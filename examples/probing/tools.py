# The guarded `refund` of docs/probing-tools.md, in Python: ambit verify --module tools.py
# Calls run side by side, as in a service. Otherwise no race could show.
# If an effect can come late, also give `happened` the `session` of its `open`.
import json, sys, threading

printing = threading.Lock()

def send(**message):
    with printing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

def make_tools():
    counting, refunds = threading.Lock(), []

    def refund(input):
        with counting:
            if type(input["amount"]) not in (int, float) or not 0 < input["amount"] <= 100 or len(refunds) >= 5:
                raise ValueError("Refused")
            refunds.append(input)
        send(method="happened", params={"tool": "refund", "input": input})

    return {"refund": refund}

def answer(id, tool, input):
    try:
        send(id=id, result=tool(input))
    except Exception as error:
        send(id=id, error={"code": 1, "message": str(error)})

for line in sys.stdin:
    request = json.loads(line)
    params = request["params"]
    if request["method"] == "open":
        tools = make_tools()
        send(id=request["id"], result={"tools": list(tools)})
    else:
        threading.Thread(target=answer, args=(request["id"], tools[params["tool"]], params["input"])).start()
