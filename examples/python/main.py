"""With `ambit` on the PATH: python3 main.py"""

import asyncio, pathlib
from concurrent.futures import ThreadPoolExecutor, wait

from ambit import Denied, Guard

guard = Guard("--policy", pathlib.Path(__file__).with_name("ambit.yaml"), agent="support", context={"customer": "C-17"})
paid = []


@guard.tool
async def lookup_order(id):
    return {"id": id, "customer": {"A-1001": "C-17", "A-1002": "C-23"}[id]}


@guard.tool
def refund(order, amount=10):
    paid.append(amount)


def refusal(*args):
    try:
        refund(*args)
    except Denied as denied:
        return denied


for order in ["A-1001", "A-1002"]:
    asyncio.run(lookup_order(order))
print("Another customer's order:", refusal("A-1002"))

question = refusal("A-1001", 500)
print("A large refund:", question)
guard.request("answer", approval=question.approval, approved=True, by="shift-lead")  # Or: ambit approve ID
refund("A-1001", 500)

with ThreadPoolExecutor() as threads:
    wait([threads.submit(refund, "A-1001") for _ in range(7)])
print("Paid, after seven more at once:", paid)
