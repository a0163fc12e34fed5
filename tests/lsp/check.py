"""Drives `thalweg flux lsp` with pygls, a client that editors' plugins use: check.py BINARY."""

import asyncio
import sys
import tempfile
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.client import LanguageClient
from pygls.uris import to_fs_path

UNITS = """package units

// Degrees Celsius as Fahrenheit.
fahrenheit = (celsius) => celsius * 1.8 + 32.0
"""
WEATHER = """package units

boiling = fahrenheit(celsius: 100.0)
"""


def position(text, offset):
    line = text[:offset].rsplit("\n", 1)[-1]
    return lsp.Position(text.count("\n", 0, offset), len(line.encode("utf-16-le")) // 2)


def offset(text, at):
    lines = text.split("\n")
    before = lines[at.line].encode("utf-16-le")[: 2 * at.character].decode("utf-16-le")
    return sum(len(line) + 1 for line in lines[: at.line]) + len(before)


def covered(text, span):
    return text[offset(text, span.start) : offset(text, span.end)]


def edited(text, edits):
    places = [(offset(text, e.range.start), offset(text, e.range.end), e.new_text) for e in edits]
    for start, end, new in sorted(places, reverse=True):
        text = text[:start] + new + text[end:]
    return text


class Editor:
    """Has one script open. In its text, ‸ marks the cursor."""

    def __init__(self, root):
        self.root, self.version, self.text = root, 0, ""
        self.client, self.published = LanguageClient("test", "1"), asyncio.Queue()
        self.uri = (root / "my report.flux").as_uri()
        self.id = lsp.TextDocumentIdentifier(self.uri)

        @self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def _(params):
            self.published.put_nowait(params)

    async def start(self, binary):
        await self.client.start_io(binary, "flux", "lsp")
        greeting = lsp.InitializeParams(lsp.ClientCapabilities(), root_uri=self.root.as_uri())
        self.capabilities = (await self.client.initialize_async(greeting)).capabilities
        self.client.initialized(lsp.InitializedParams())
        item = lsp.TextDocumentItem(self.uri, "flux", 0, "")
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        await self.problems()

    async def problems(self):
        params = await self.published.get()
        assert (params.uri, params.version) == (self.uri, self.version)
        self.diagnostics = params.diagnostics
        return [(covered(self.text, it.range), it.message) for it in params.diagnostics]

    async def change(self, change):
        self.version += 1
        document = lsp.VersionedTextDocumentIdentifier(self.version, self.uri)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))
        return await self.problems()

    async def show(self, marked):
        self.text = marked.replace("‸", "")
        self.cursor = position(self.text, max(marked.find("‸"), 0))
        self.at = {"text_document": self.id, "position": self.cursor}
        self.whole = lsp.Range(lsp.Position(0, 0), position(self.text, len(self.text)))
        return await self.change(lsp.TextDocumentContentChangeWholeDocument(self.text))

    async def type(self, typed):
        self.text = edited(self.text, [lsp.TextEdit(lsp.Range(self.cursor, self.cursor), typed)])
        span = lsp.Range(self.cursor, self.cursor)
        return await self.change(lsp.TextDocumentContentChangePartial(span, typed))

    async def completions(self, marked):
        await self.show(marked)
        found = await self.client.text_document_completion_async(lsp.CompletionParams(**self.at))
        return {item.label: item for item in found.items}

    async def renamed(self, marked, name):
        await self.show(marked)
        params = lsp.RenameParams(new_name=name, **self.at)
        try:
            changes = (await self.client.text_document_rename_async(params)).changes
        except JsonRpcException as refusal:
            return refusal.message
        return [edited(self.text_of(uri), changes[uri]) for uri in sorted(changes)]

    def text_of(self, uri):
        return self.text if uri == self.uri else Path(to_fs_path(uri)).read_text()


async def diagnostics_follow_the_keystrokes(editor):
    mismatch = "expected string but found int\nconvert with string(v:)"
    assert await editor.show('x = "🌊" + ‸1') == [("1", mismatch)]
    assert await editor.type('"a" //') == []
    found = await editor.show("a = f(x:\nb = unheard_of")
    assert found == [
        ("", "expected an expression, but the statement ends"),
        ("unheard_of", "undefined identifier unheard_of"),
    ]


async def completion_knows_where_it_is(editor):
    source = 'from(bucket: "b")'
    piped = await editor.completions(f"{source} |> ‸")
    assert "aggregateWindow" in piped and "now" not in piped and "if" not in piped
    assert list(await editor.completions(f"{source} |> limit(n: 1, ‸")) == ["offset"]
    fields = await editor.completions(f"{source} |> filter(fn: (r) => r.‸)")
    assert set(fields) == {"_measurement", "_field", "_time", "_value"}
    assert "toUpper" in await editor.completions('import "strings"\nstrings.to‸\nx = 1')
    assert {"lib/units", "timezone"} <= set(await editor.completions('import "‸"'))
    assert await editor.completions('x = "ma‸"') == await editor.completions("// ma‸") == {}

    names = await editor.completions("before = 1\nf = (inner) => ‸\nafter = 2")
    assert {"before", "inner"} <= set(names) and "after" not in names
    added = edited(editor.text, names["math"].additional_text_edits)
    assert added.startswith('import "math"\n\nbefore')


async def hovers_signatures_and_hints_show_types(editor):
    await editor.show('import "lib/units"\nunits.fahr‸enheit(celsius: 1.0)')
    hover = await editor.client.text_document_hover_async(lsp.HoverParams(**editor.at))
    assert hover.contents.value == (
        "```flux\nfahrenheit: (celsius: float) => float\n```\nDegrees Celsius as Fahrenheit."
    )

    await editor.show('from(bucket: "b") |> limit(offset: 1‸')
    params = lsp.SignatureHelpParams(**editor.at)
    signature = (await editor.client.text_document_signature_help_async(params)).signatures[0]
    start, end = signature.parameters[signature.active_parameter].label
    assert signature.label[start:end] == "?offset: int"

    await editor.show("half = (n) => n / 2.0\nall = [half(n: 1.0)]")
    params = lsp.InlayHintParams(editor.id, editor.whole)
    hints = await editor.client.text_document_inlay_hint_async(params)
    assert [(it.position.line, it.label) for it in hints] == [(0, ": float"), (1, ": [float]")]


async def names_are_found_across_files(editor):
    await editor.show('import "lib/units"\nunits.fahr‸enheit(celsius: 1.0)')

    def places(found):
        return [(it.uri.rsplit("/", 1)[1], it.range.start.line) for it in found]

    found = await editor.client.text_document_definition_async(lsp.DefinitionParams(**editor.at))
    assert places(found) == [("a.flux", 3)]
    params = lsp.ReferenceParams(context=lsp.ReferenceContext(False), **editor.at)
    found = await editor.client.text_document_references_async(params)
    assert places(found) == [("b.flux", 2), ("my%20report.flux", 1)]
    found = await editor.client.workspace_symbol_async(lsp.WorkspaceSymbolParams("boil"))
    assert [it.name for it in found] == ["boiling"]

    await editor.show("‸x = 1\nf = (x) => x\nf(x)")
    params = lsp.DocumentHighlightParams(**editor.at)
    found = await editor.client.text_document_document_highlight_async(params)
    assert [it.range.start.line for it in found] == [0, 2]


async def renaming_keeps_the_meaning(editor):
    script = 'import "lib/units"\nunits.fahrenheit(celsius: 1.0)'
    for old in ["fahrenheit", "celsius"]:
        texts = await editor.renamed(script.replace(old, f"‸{old}"), "new")
        assert texts == [text.replace(old, "new") for text in [UNITS, WEATHER, script]]
    assert await editor.renamed(script.replace("\n", "\n‸"), "u") == [
        'import u "lib/units"\nu.fahrenheit(celsius: 1.0)'
    ]
    assert await editor.renamed("‸a = 1\nb = 2\nr = {a, b}", "c") == [
        "c = 1\nb = 2\nr = {a: c, b: b}"
    ]
    for marked, name, reason in [
        ("‸a = 1\nf = (b) => a + b", "b", "already stands for"),
        (script.replace(".", ".‸", 1), "boiling", "already stands for"),
        ('from(bucket: "b") |> filter(fn: (‸r) => r.up)', "row", "needs a parameter named r"),
        ("‸a = 1", "if", "not a valid name"),
        ("‸now()", "then_", "only a name that the workspace defines"),
    ]:
        assert reason in await editor.renamed(marked, name)


async def a_change_on_disk_reaches_the_files_that_import_it(editor):
    missing = await editor.show('import "lib/units"\nunits.freezing')
    assert [text for text, _ in missing] == ["freezing"]
    added = editor.root / "lib/units/c.flux"
    added.write_text("package units\nfreezing = 32.0")
    event = lsp.FileEvent(added.as_uri(), lsp.FileChangeType.Created)
    editor.client.workspace_did_change_watched_files(lsp.DidChangeWatchedFilesParams([event]))
    assert await editor.problems() == []


async def the_outline_follows_the_tree(editor):
    await editor.show("// One\n// two.\nf = (a) => {\n    b = a + ‸1\n    return b\n}\n")
    client, document = editor.client, editor.id
    symbols = await client.text_document_document_symbol_async(lsp.DocumentSymbolParams(document))
    assert [(it.name, [inner.name for inner in it.children]) for it in symbols] == [("f", ["b"])]
    folds = await client.text_document_folding_range_async(lsp.FoldingRangeParams(document))
    assert [(it.start_line, it.end_line) for it in folds] == [(0, 1), (2, 5)]
    params = lsp.SelectionRangeParams(document, [editor.cursor])
    (inner,) = await client.text_document_selection_range_async(params)
    assert [covered(editor.text, it.range) for it in [inner, inner.parent]] == ["1", "a + 1"]


async def each_word_has_a_class(editor):
    await editor.show('f = (r) => if r.a then "🌊\nb" else now() // c')
    params = lsp.SemanticTokensParams(editor.id)
    data = (await editor.client.text_document_semantic_tokens_full_async(params)).data
    classes = editor.capabilities.semantic_tokens_provider.legend.token_types
    line, column, words = 0, 0, []
    for down, right, length, kind in zip(*(data[n::5] for n in range(4)), strict=True):
        line, column = line + down, right if down else column + right
        span = lsp.Range(lsp.Position(line, column), lsp.Position(line, column + length))
        words.append(f"{covered(editor.text, span)}:{classes[kind]}")
    assert " ".join(words) == (
        'f:function r:parameter if:keyword r:parameter a:property then:keyword "🌊:string '
        'b":string else:keyword now:function // c:comment'
    )


async def fixes_and_formatting_edit_the_text(editor):
    await editor.show('import "json"\nx=math.pi\ny=tooday()')
    params = lsp.CodeActionParams(editor.id, editor.whole, lsp.CodeActionContext([]))
    actions = await editor.client.text_document_code_action_async(params)
    assert {it.title: edited(editor.text, it.edit.changes[editor.uri]) for it in actions} == {
        'Import "math"': 'import "json"\nimport "math"\nx=math.pi\ny=tooday()',
        "Change to today": 'import "json"\nx=math.pi\ny=today()',
        "Remove the import": "x=math.pi\ny=tooday()",
    }
    params = lsp.DocumentFormattingParams(editor.id, lsp.FormattingOptions(4, True))
    edits = await editor.client.text_document_formatting_async(params)
    assert edited(editor.text, edits) == 'import "json"\n\nx = math.pi\ny = tooday()\n'


CHECKS = [
    diagnostics_follow_the_keystrokes,
    completion_knows_where_it_is,
    hovers_signatures_and_hints_show_types,
    names_are_found_across_files,
    renaming_keeps_the_meaning,
    a_change_on_disk_reaches_the_files_that_import_it,
    the_outline_follows_the_tree,
    each_word_has_a_class,
    fixes_and_formatting_edit_the_text,
]


async def main(binary, root):
    (root / "lib/units").mkdir(parents=True)
    (root / "lib/units/a.flux").write_text(UNITS)
    (root / "lib/units/b.flux").write_text(WEATHER)
    editor = Editor(root)
    await editor.start(binary)
    try:
        for check in CHECKS:
            await asyncio.wait_for(check(editor), timeout=60)
    finally:
        await editor.client.shutdown_async(None)
        editor.client.exit(None)
        await editor.client.stop()
    print(f"language server: {len(CHECKS)} checks passed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(sys.argv[1], Path(folder)))
