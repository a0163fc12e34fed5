"""Times the Flux language server from a keystroke to its answers, in a long file."""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from typing import IO, Any

URI = "untitled:long.flux"
PANEL = """// Panel {n}.
scale{n} = (tables=<-, by) => tables |> map(fn: (r) => ({{r with _value: r._value * by}}))
panel{n} =
    from(bucket: "metrics")
        |> range(start: -{n}h)
        |> filter(fn: (r) => r._measurement == "m{n}" and r.host =~ /^web-{n}/)
        |> aggregateWindow(every: 5m, fn: mean, createEmpty: false)
        |> scale{n}(by: math.pow(x: 2.0, y: {n}.0))
panel{n} |> yield(name: "panel ${{{n}}}")

"""


class Server:
    """Speaks the protocol directly, so that a client's own work is not timed."""

    def __init__(self, output: IO[bytes], answers: IO[bytes]) -> None:
        self.output, self.answers = output, answers

    def send(self, method: str, params: object, **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.output.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.output.flush()

    def wait(self, is_it: Callable[[dict[str, Any]], bool]) -> None:
        while True:
            length = int(self.answers.readline().split()[1])
            self.answers.readline()
            message = json.loads(self.answers.read(length))
            if "error" in message:
                raise RuntimeError(message["error"])
            if is_it(message):
                return

    def ask(self, method: str, params: object) -> None:
        self.send(method, params, id=1)
        self.wait(lambda message: "id" in message)


def measure(server: Server, lines: int, runs: int) -> None:
    text = 'import "math"\n' + "".join(PANEL.format(n=n) for n in range(1, lines // 10 + 1))
    server.ask("initialize", {"capabilities": {}})
    server.send("initialized", {})
    item = {"uri": URI, "languageId": "flux", "version": 0, "text": text}
    server.send("textDocument/didOpen", {"textDocument": item})

    middle = lines // 20 * 10
    at, end = {"line": middle + 8, "character": 13}, {"line": middle + 1, "character": 3}
    params = {
        "textDocument": {"uri": URI},
        "position": at,
        "range": {"start": at, "end": {"line": middle + 70, "character": 0}},
        "context": {"includeDeclaration": True},
        "newName": "renamed",
    }
    requests = "completion hover signatureHelp definition references rename inlayHint"
    requests += " documentSymbol foldingRange semanticTokens/full formatting"
    print("| After a keystroke | Median ms | Worst ms |\n|---|---:|---:|")
    version = 0
    for request in ["diagnostics", *requests.split()]:
        times = []
        for _ in range(runs):
            version += 1
            change = {"range": {"start": end, "end": end}, "text": "x"}
            document = {"uri": URI, "version": version}
            start = time.perf_counter()
            edit = {"textDocument": document, "contentChanges": [change]}
            server.send("textDocument/didChange", edit)
            if request == "diagnostics":
                server.wait(lambda message: message["params"]["version"] == version)  # noqa: B023
            else:
                server.ask(f"textDocument/{request}", params)
            times.append(1000 * (time.perf_counter() - start))
        print(f"| {request} | {statistics.median(times):.1f} | {max(times):.1f} |")
    server.ask("shutdown", None)
    server.send("exit", None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="target/release/thalweg")
    parser.add_argument("--lines", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=20)
    args = parser.parse_args()
    command, pipe = [args.binary, "flux", "lsp"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as process:
        assert process.stdin and process.stdout
        measure(Server(process.stdin, process.stdout), args.lines, args.runs)


if __name__ == "__main__":
    main()
