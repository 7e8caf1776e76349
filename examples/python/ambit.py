"""Guards Python functions with Ambit, through `ambit serve`. Copy this file into your project."""

import asyncio, contextlib, copy, functools, inspect, itertools, json, subprocess, threading
from concurrent.futures import Future


class Denied(Exception):
    """The call did not run. If a person may still say yes, `approval` is the id that it waits under."""

    def __init__(self, reason="ambit serve has ended, and said why on standard error.", approval=None):
        super().__init__(reason)
        self.approval = approval


class Guard:
    def __init__(self, *options, **defaults):
        """`options` are those of `ambit serve`. `defaults` go with each call: agent, session, context and wait."""
        self.defaults, self.ids, self.replies, self.lock = defaults, itertools.count(), {}, threading.Lock()
        self.server = subprocess.Popen(["ambit", "serve", *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        for message in map(json.loads, self.server.stdout):
            self.replies.pop(message["id"], Future()).set_result(message)
        with self.lock:
            unanswered, self.replies = self.replies, None
        for reply in unanswered.values():
            reply.set_exception(Denied())

    def request(self, method, **params):
        id, reply = next(self.ids), Future()
        line = json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}, allow_nan=False)
        with self.lock, contextlib.suppress(BrokenPipeError):
            if self.replies is None:
                raise Denied()
            self.replies[id] = reply
            self.server.stdin.write(line.encode() + b"\n")
            self.server.stdin.flush()
        if "error" in reply.result():
            raise Denied(reply.result()["error"]["message"])
        return reply.result()["result"]

    def _admit(self, function, args, kwargs):
        call = inspect.signature(function).bind(*args, **kwargs)
        call.apply_defaults()
        call.arguments = copy.deepcopy(call.arguments)  # The caller cannot change what was decided.
        reply = self.request("admit", op="tool", target=function.__name__, input=call.arguments, **self.defaults)
        if not reply["allowed"]:
            raise Denied(reply["reason"], reply.get("approval"))
        return reply["permit"], call

    @contextlib.contextmanager
    def _running(self, permit):
        outcome = {}
        try:
            yield outcome
        except BaseException as error:
            outcome["error"] = repr(error)
            raise
        finally:
            self.request("finish", permit=permit, **json.loads(json.dumps(outcome, default=str), parse_constant=str))

    def tool(self, function):
        """Has each call decided and recorded. Its arguments, by name, are the `input`, and must be JSON."""

        def guarded(*args, **kwargs):
            permit, call = self._admit(function, args, kwargs)
            with self._running(permit) as outcome:
                return outcome.setdefault("result", function(*call.args, **call.kwargs))

        async def guarded_async(*args, **kwargs):
            permit, call = await asyncio.to_thread(self._admit, function, args, kwargs)
            with self._running(permit) as outcome:
                return outcome.setdefault("result", await function(*call.args, **call.kwargs))

        return functools.wraps(function)(guarded_async if inspect.iscoroutinefunction(function) else guarded)
