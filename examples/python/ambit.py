"""Guards Python functions with Ambit, through `ambit serve`. Copy this file into your project."""

import asyncio, contextlib, copy, dataclasses, decimal, enum, functools, inspect, itertools, json, subprocess, threading, uuid
from concurrent.futures import Future


class Denied(Exception):
    """The call did not run. If a person may still say yes, `approval` is the id that it waits under."""

    def __init__(self, reason="ambit serve has ended, and said why on standard error.", approval=None):
        super().__init__(reason)
        self.approval = approval


def _plain(value):
    """The JSON form of what `json` does not know, so that a condition can read its fields."""
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (set, frozenset)):
        return list(value)
    if dataclasses.is_dataclass(value):
        return dataclasses.asdict(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    public = {name: field for name, field in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    return public if public and not isinstance(value, uuid.UUID) else str(value)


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
        line = json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}, default=_plain, allow_nan=False)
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
        input = dict(call.arguments)
        for name, parameter in call.signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                input = {**input.pop(name), **input}
        reply = self.request("admit", op="tool", target=function.__name__, input=input, **self.defaults)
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
            self.request("finish", permit=permit, **json.loads(json.dumps(outcome, default=_plain), parse_constant=str))

    def tool(self, function):
        """Has each call decided and recorded. Its arguments, by name, are the `input`."""

        def guarded(*args, **kwargs):
            permit, call = self._admit(function, args, kwargs)
            with self._running(permit) as outcome:
                return outcome.setdefault("result", function(*call.args, **call.kwargs))

        async def guarded_async(*args, **kwargs):
            permit, call = await asyncio.to_thread(self._admit, function, args, kwargs)
            with self._running(permit) as outcome:
                return outcome.setdefault("result", await function(*call.args, **call.kwargs))

        return functools.wraps(function)(guarded_async if inspect.iscoroutinefunction(function) else guarded)
